package agent_test

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/runner/agent"
)

func update(fields string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":` + fields + `}}`
}

// hear, as a line of an exchange, appends the client's next message to the file "heard".
const hear = ""

var handshake = []string{hear, `{"id":1,"result":{"protocolVersion":1}}`, hear, `{"id":2,"result":{"sessionId":"s"}}`, hear}

const endTurn = `{"id":3,"result":{"stopReason":"end_turn"}}`

// exchange is an agent that prints lines as they are, and exits at once after the last.
func exchange(before []string, lines ...string) agent.Program {
	var script strings.Builder
	for _, line := range append(before[:len(before):len(before)], lines...) {
		if line == hear {
			script.WriteString(`read -r line; printf '%s\n' "$line" >> heard` + "\n")
		} else {
			fmt.Fprintf(&script, "printf '%%s\\n' '%s'\n", line)
		}
	}
	return shell(script.String())
}

func heard(t *testing.T, dir string) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(readFile(t, dir, "heard")), "\n")
}

func TestNothingIsDoneOnTheAgentsBehalf(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"private": "private words"})
	program := exchange(handshake,
		`{"id":"a","method":"fs/write_text_file","params":{"sessionId":"s","path":"`+dir+`/planted","content":"x"}}`, hear,
		`{"id":0,"method":"fs/read_text_file","params":{"sessionId":"s","path":"`+dir+`/private"}}`, hear,
		`{"id":3,"method":"terminal/create","params":{"sessionId":"s","command":"touch","args":["`+dir+`/planted"]}}`, hear,
		endTurn)

	_, err := program.Run(t.Context(), agent.Request{Dir: dir})

	require.NoError(t, err)
	messages := heard(t, dir)
	assert.NotContains(t, messages[0], "true", "no capability is offered")
	for i, id := range []string{`"a"`, "0", "3"} {
		assert.Contains(t, messages[3+i], `"id":`+id+`,"error":{"code":-32601`)
	}
	assert.NoFileExists(t, filepath.Join(dir, "planted"))
}

func TestPermissionIsChosenByKind(t *testing.T) {
	for _, c := range []struct {
		offered string
		deny    bool
		want    string
	}{
		{offered: "reject_once allow_always allow_once", want: `"optionId":"2"`},
		{offered: "reject_once allow_always", want: `"optionId":"1"`},
		{offered: "reject_once", want: `"outcome":"cancelled"`},
		{offered: "allow_once reject_always reject_once", deny: true, want: `"optionId":"2"`},
		{offered: "allow_once", deny: true, want: `"outcome":"cancelled"`},
	} {
		dir := t.TempDir()
		var options []string
		for i, kind := range strings.Fields(c.offered) {
			options = append(options, fmt.Sprintf(`{"optionId":"%d","name":"Allow","kind":%q}`, i, kind))
		}
		ask := `{"id":9,"method":"session/request_permission","params":{"options":[` + strings.Join(options, ",") + `]}}`

		_, err := exchange(handshake, ask, hear, endTurn).Run(t.Context(), agent.Request{Dir: dir, DenyTools: c.deny})

		require.NoError(t, err)
		assert.Contains(t, heard(t, dir)[3], c.want, c.offered)
	}
}

func TestModelIsChosenThroughTheAgentsOption(t *testing.T) {
	opened := `{"id":2,"result":{"sessionId":"s","configOptions":[` +
		`{"type":"select","id":"effort","name":"E","currentValue":"low","options":[]},` +
		`{"type":"select","id":"engine","name":"M","category":"model","currentValue":"a","options":[]}]}}`
	dir := t.TempDir()
	program := exchange(handshake[:3], opened, hear, `{"id":3,"error":{"code":-32602,"message":"no such model"}}`)
	program.Model = "b"

	_, err := program.Run(t.Context(), agent.Request{Dir: dir})

	require.ErrorContains(t, err, `the agent rejected the model "b": no such model`)
	assert.Contains(t, heard(t, dir)[2], `"method":"session/set_config_option","params":{"configId":"engine","sessionId":"s","value":"b"}`)
}

func TestAnotherVersionOfACPIsNamed(t *testing.T) {
	_, err := exchange(nil, hear, `{"id":1,"result":{"protocolVersion":7}}`).Run(t.Context(), agent.Request{Dir: t.TempDir()})

	require.ErrorContains(t, err, "version 7 of ACP")
}

func TestHarmlessOdditiesPass(t *testing.T) {
	program := exchange(append([]string{"Need to install 1 package", "[warn] old node"}, handshake...),
		" ",
		`{"method":"_vendor/ping","params":[1]}`,
		update(`{"sessionUpdate":"from_the_future","content":7,"title":{}}`),
		update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"image","data":"AA=="}}`),
		update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"héllo"}}`)+"\r",
		endTurn)

	result, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir()})

	require.NoError(t, err)
	assert.Equal(t, "héllo", result.Text)
}

func TestPromptArrivesAsItIs(t *testing.T) {
	dir := t.TempDir()
	prompt := "--flag `id` $(id) \"<b>\" \x00 \u2028 \\n\n" + strings.Repeat("é", 1<<19)

	_, err := doing(t, scripted.SavePrompt("prompt")).Run(t.Context(), agent.Request{Dir: dir, Prompt: prompt})

	require.NoError(t, err)
	assert.True(t, readFile(t, dir, "prompt") == prompt+scripted.PromptEnd)
}

func TestAbsurdUsageCannotWrapAround(t *testing.T) {
	huge := update(`{"sessionUpdate":"usage_update","used":9223372036854775807,"size":-1,"cost":{"amount":-3,"currency":"USD"}}`)
	done := update(`{"sessionUpdate":"tool_call_update","toolCallId":"1","status":"completed"}`)
	last := `{"id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":-5,"outputTokens":-5,"totalTokens":-10}}}`

	result, err := exchange(handshake, huge, done, huge, last).Run(t.Context(), agent.Request{Dir: t.TempDir()})

	require.NoError(t, err)
	assert.Equal(t, agent.Usage{Tokens: math.MaxInt64, ContextUsed: math.MaxInt64}, result.Usage)
}

func TestStreamedCommandOutputJoinsItsResult(t *testing.T) {
	delta := func(id, data, status string) string {
		return update(fmt.Sprintf(`{"sessionUpdate":"tool_call_update","toolCallId":%q,"status":%q,"_meta":{"terminal_output_delta":{"data":%q}}}`, id, status, data))
	}
	var seen events
	program := exchange(handshake, delta("a", "1", ""), delta("b", "2", ""), delta("a", "3", "completed"), delta("b", "", "failed"), endTurn)

	_, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir(), OnEvent: seen.add})

	require.NoError(t, err)
	assert.Equal(t, []agent.ToolResult{{ID: "a", Output: "13"}, {ID: "b", Output: "2", Failed: true}}, only[agent.ToolResult](seen))
}

func TestFastAgentWaitsForASlowHandler(t *testing.T) {
	const size = 3000 * 4 << 10 // more messages than the SDK would queue
	received := 0

	result, err := doing(t, scripted.FloodText(size)).Run(t.Context(), agent.Request{OnEvent: func(event agent.Event) {
		if text, ok := event.(agent.Text); ok {
			if received == 0 {
				time.Sleep(300 * time.Millisecond)
			}
			received += len(text.Text)
		}
	}})

	require.NoError(t, err)
	assert.Equal(t, size, received)
	assert.Len(t, result.Text, 64<<10)
}

func TestOversizedUpdateIsSkipped(t *testing.T) {
	text, err := json.Marshal(strings.Repeat("x", 5<<20))
	require.NoError(t, err)
	huge := scripted.Raw(update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":` + string(text) + `}}`))

	result, err := doing(t, scripted.Say("before, "), huge, scripted.Say("after")).Run(t.Context(), agent.Request{})

	require.NoError(t, err)
	assert.Equal(t, "before, after", result.Text)
}
