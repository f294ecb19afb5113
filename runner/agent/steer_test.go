package agent_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
)

func steering(texts ...string) chan string {
	channel := make(chan string, len(texts)+1)
	for _, text := range texts {
		channel <- text
	}
	return channel
}

func TestEachSteerReachesTheModelInOrder(t *testing.T) {
	const (
		injected     = `{"id":"steer-1","result":{"outcome":"injected"}}`
		alsoInjected = `{"id":"steer-2","result":{"outcome":"injected"}}`
		idle         = `{"id":"steer-1","result":{"outcome":"promptRequired","reason":"noRunningTurn"}}`
		endNextTurn  = `{"id":4,"result":{"stopReason":"end_turn"}}`
	)
	steerable := slices.Clone(handshake)
	steerable[1] = `{"id":1,"result":{"protocolVersion":1,"_meta":{"steering":{"supported":true}}}}`
	says := update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Yes."}}`)
	for name, c := range map[string]struct {
		handshake, lines []string
		// want has the method and the text of each message after the first prompt.
		want []string
	}{
		"both go into the turn":       {steerable, []string{hear, injected, hear, alsoInjected, says, endTurn}, []string{"steering one", "steering two"}},
		"the agent cannot be steered": {handshake, []string{endTurn, hear, endNextTurn}, []string{"prompt one\n\ntwo"}},
		"the turn is over":            {steerable, []string{hear, idle, endTurn, hear, endNextTurn}, []string{"steering one", "prompt one\n\ntwo"}},
		"the answer comes late":       {steerable, []string{hear, endTurn, idle, hear, endNextTurn}, []string{"steering one", "prompt one\n\ntwo"}},
		"the call fails":              {steerable, []string{hear, `{"id":"steer-1","error":{"code":-32603,"message":"no"}}`, endTurn, hear, endNextTurn}, []string{"steering one", "prompt one\n\ntwo"}},
		"the turn had not begun": {steerable, []string{hear, idle, says, hear, alsoInjected, hear, `{"id":"steer-3","result":{"outcome":"injected"}}`, says, endTurn},
			[]string{"steering one", "steering one", "steering two"}},
		"the model says nothing after them": {steerable, []string{hear, injected, hear, alsoInjected, endTurn, hear, endNextTurn},
			[]string{"steering one", "steering two", "prompt one\n\ntwo"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, words := t.TempDir(), steering("one", " ", "two")
			close(words)
			var seen events

			_, err := exchange(c.handshake, c.lines...).Run(t.Context(), agent.Request{Dir: dir, Steering: words, OnEvent: seen.add, Stall: patience})

			require.NoError(t, err)
			messages := heard(t, dir)[3:]
			require.Len(t, messages, len(c.want))
			for i, want := range c.want {
				method, text, _ := strings.Cut(want, " ")
				assert.Contains(t, messages[i], "session/"+method+`"`)
				assert.Contains(t, messages[i], `"text":"`+strings.ReplaceAll(text, "\n", `\n`)+`"`)
				assert.Equal(t, method == "steering", strings.Contains(messages[i], `"idleBehavior":"promptRequired"`))
			}
			assert.Equal(t, []agent.Steered{{Text: "one"}, {Text: "two"}}, only[agent.Steered](seen))
		})
	}
}

func TestAFailureAfterASteerFailsTheRun(t *testing.T) {
	program := agent.Program{Name: "scripted", Command: scriptedtest.Command(t, scripted.On("Use tabs.", scripted.Overflow()), scripted.Always(scripted.Say("Done.")))}

	_, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir(), Steering: steering("Use tabs.")})

	require.ErrorIs(t, err, agent.ErrContextOverflow)
}

// The steer is sent while the agent's shell command runs. For claude and codex that ends only once they
// have taken it, so the test would hang if it waited for their next prompt.
func TestRealAgentIsSteered(t *testing.T) {
	forEach(t, []realAgent{claude, gemini, codex}, func(t *testing.T, a realAgent) {
		const steer = "Greet in French."
		req, words := inRepository(t, nil), steering()
		model := scriptedtest.NewModelFunc(t, func(prompt string) scriptedtest.Answer {
			if strings.Contains(prompt, steer) {
				return scriptedtest.Answer{Text: "Bonjour."}
			}
			return scriptedtest.Answer{Shell: "until test -f go-on; do sleep 0.05; done", Text: "Hello."}
		})
		goOn := func() { assert.NoError(t, os.WriteFile(filepath.Join(req.Dir, "go-on"), nil, 0o644)) }
		send := sync.OnceFunc(func() { words <- steer })
		var seen events
		req.Steering = words
		req.OnEvent = func(event agent.Event) {
			seen.add(event)
			switch event.(type) {
			case agent.ToolCall:
				send()
				if a == gemini {
					goOn()
				}
			case agent.Steered:
				goOn()
			}
		}

		result, err := a.using(t, model).Run(t.Context(), req)

		require.NoError(t, err)
		assert.Equal(t, "Bonjour.", result.Text)
		assert.Equal(t, []agent.Steered{{Text: steer}}, only[agent.Steered](seen))
		assert.Equal(t, a == gemini, slices.Contains(only[agent.Text](seen), agent.Text{Text: "Hello."}), "only gemini finishes its turn first")
		for _, request := range model.Requests() {
			assert.LessOrEqual(t, strings.Count(request.Prompt, steer), 1, "it is not repeated")
		}
	})
}
