package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/runner/agent"
)

func quoted(text string) string {
	literal, _ := json.Marshal(text)
	return string(literal)
}

func says(text string) string {
	return update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":` + quoted(text) + `}}`)
}

func thinks(text string) string {
	return update(`{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":` + quoted(text) + `}}`)
}

func fills(tokens int) string {
	return update(fmt.Sprintf(`{"sessionUpdate":"usage_update","used":%d,"size":1000000}`, tokens))
}

// fails answers the session's first prompt.
func fails(code int, message string) string {
	return fmt.Sprintf(`{"id":3,"error":{"code":%d,"message":%s}}`, code, quoted(message))
}

// ends answers a prompt, counted from 1.
func ends(prompt int) string {
	return fmt.Sprintf(`{"id":%d,"result":{"stopReason":"end_turn"}}`, prompt+2)
}

func claudeSends(message string) string {
	return `{"method":"_claude/sdkMessage","params":{"message":` + message + `}}`
}

func claudeRetries(status int, kind string) string {
	return claudeSends(fmt.Sprintf(`{"type":"system","subtype":"api_retry","retry_delay_ms":1500,"error_status":%d,"error":%q}`, status, kind))
}

// handshakeAs is that of a program which gives its name.
func handshakeAs(name string) []string {
	lines := slices.Clone(handshake)
	lines[1] = `{"id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"` + name + `","version":"1"}}}`
	return lines
}

var (
	usesTool    = update(`{"sessionUpdate":"tool_call","toolCallId":"1","title":"Edit","status":"completed"}`)
	systemError = update(`{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}`)
)

const overloaded = "Internal error: API Error: 529 Overloaded."

// runUntilWaiting cancels a run at its first wait, and returns that wait's reason.
func runUntilWaiting(t *testing.T, program agent.Program) (reason string, err error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = program.Run(ctx, agent.Request{Dir: t.TempDir(), OnEvent: func(event agent.Event) {
		if waiting, ok := event.(agent.Waiting); ok {
			reason = waiting.Reason
			cancel()
		}
	}})
	return reason, err
}

const overQuota = "You exceeded your current quota, please check your plan and billing details."

func TestPassingFailuresAreWaitedFor(t *testing.T) {
	for _, c := range []struct {
		code          int
		words, reason string
	}{
		{-32603, overloaded, "API Error: 529 Overloaded."},
		{-32603, "API Error: Request rejected (429) · This request would exceed the rate limit", "(429)"},
		{-32603, "API Error: Server is temporarily limiting requests (not your usage limit) · Rate limited", "temporarily"},
		{-32603, "API Error: 502 Bad Gateway.", "502"},
		{-32603, "API Error: Connection refused (ECONNREFUSED)", "refused"},
		{-32603, "exceeded retry limit, last status: 429 Too Many Requests", "429"},
		{-32603, "Selected model is at capacity. Please try a different model.", "capacity"},
		{-32603, "We’re currently experiencing high demand, which may cause temporary errors.", "demand"},
		{-32603, "stream disconnected before completion: error sending request", "disconnected"},
		{-32603, "unexpected status 502: <html>\n<body>nginx</body>", "<html> <body>"},
		{429, overQuota + "\nSuggested retry after 31s.", "status 429: You exceeded"},
		{429, "You have exhausted your capacity on this model. Your quota will reset after 40s.", "40s"},
		{503, `{"error":{"code":503,"message":"Try \"later\".","status":"UNAVAILABLE"}}`, `status 503: Try "later".`},
		{500, `{"error":{"code":500,"message":"An internal error has occurred.","status":"INTERNAL"}}`, "An internal error"},
		{500, "terminated", "terminated"},
		{500, "exception TypeError: fetch failed sending request", "fetch failed"},
	} {
		reason, err := runUntilWaiting(t, exchange(handshake, fails(c.code, c.words), hear))

		assert.Equal(t, context.Canceled, err, c.words)
		assert.Contains(t, reason, c.reason)
	}
}

func TestLastingFailuresAreNotWaitedFor(t *testing.T) {
	for _, c := range []struct {
		code  int
		words string
	}{
		{-32000, "Authentication required"},
		{-32603, "Credit balance is too low"},
		{-32603, `You’ve hit your limit · resets 5pm {"errorKind":"rate_limit"}`},
		{-32603, "API Error: 400 the tool overloaded_sum has 500 parameters"},
		{-32603, "API Error: 502 the runner cannot reach the model: x509: certificate signed by unknown authority"},
		{-32603, "status 429: Request too large on tokens per min: rate limit"},
		{-32603, "RateLimitError: OpenAIException - " + overQuota},
		{-32603, "no more than 503 files"},
		{400, "API key not valid."},
		{404, "models/overloaded is not found"},
		{429, "You have exhausted your daily quota on this model."},
		{429, overQuota + " limit: 0, model: pro. Please retry in 20s."},
		{429, "Your project has exceeded its monthly spending cap."},
		{429, "You have exhausted your capacity on this model. Your quota will reset after 4h2m."},
		{500, "Cannot read properties of undefined"},
	} {
		reason, err := runUntilWaiting(t, exchange(handshake, fails(c.code, c.words), hear))

		requireOnly(t, err, nil, c.words)
		assert.Empty(t, reason)
	}
}

func TestOnlyCodexsErrorIsJudged(t *testing.T) {
	reason, err := runUntilWaiting(t, exchange(handshake, says("I will add a rate limit. "), systemError, says("Something broke."), ends(1)))

	require.EqualError(t, err, "the agent failed: Something broke.")
	assert.Empty(t, reason)
}

func TestOutageIsWaitedOutInTheSameSession(t *testing.T) {
	t.Parallel()
	var seen events
	req := agent.Request{Dir: t.TempDir(), Prompt: "Greet.", OnEvent: seen.add, Stall: 700 * time.Millisecond}
	program := exchange(handshake,
		fails(-32603, overloaded), hear,
		fills(100), usesTool, systemError, says("unexpected status 503"), ends(2), hear,
		says("Done."), `{"id":5,"result":{"stopReason":"end_turn","usage":{"inputTokens":200,"outputTokens":5,"totalTokens":205}}}`)
	var recording bytes.Buffer

	result, err := agent.Record(program, &recording).Run(t.Context(), req)

	require.NoError(t, err)
	assert.Equal(t, "Done.", result.Text)
	assert.EqualValues(t, 305, result.Usage.Tokens, "the failed turn counts too")
	prompts := heard(t, req.Dir)[2:]
	assert.Contains(t, prompts[1], "Greet.", "the first prompt came to nothing, and may be forgotten")
	assert.Contains(t, prompts[2], scripted.AfterOutage)
	assert.NotContains(t, prompts[2], "Greet.")
	require.Len(t, only[agent.Waiting](seen), 2)
	for _, waiting := range only[agent.Waiting](seen) {
		assert.Greater(t, waiting.Delay, req.Stall)
		assert.LessOrEqual(t, waiting.Delay, time.Second, "a tool call starts the back-off afresh")
	}
	assert.Len(t, only[agent.Resumed](seen), 2)

	var replayed events
	_, err = agent.Replay(&recording).Run(t.Context(), agent.Request{Dir: t.TempDir(), OnEvent: replayed.add})
	require.NoError(t, err)
	assert.Equal(t, seen, replayed)
}

func TestOutageThatOutlastsTheDeadlineIsNamed(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	var (
		seen      events
		recording bytes.Buffer
	)
	program := agent.Record(doing(t, scripted.Say(overloaded[len("Internal error: "):]), scripted.Fail(overloaded)), &recording)

	_, err := program.Run(ctx, agent.Request{Dir: t.TempDir(), OnEvent: seen.add})

	requireOnly(t, err, agent.ErrUnavailable, "529 Overloaded")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	waits := only[agent.Waiting](seen)
	require.GreaterOrEqual(t, len(waits), 2)
	assert.Greater(t, waits[1].Delay, waits[0].Delay)
	assert.Empty(t, only[agent.Resumed](seen))

	_, err = agent.Replay(&recording).Run(t.Context(), agent.Request{Dir: t.TempDir()})
	requireOnly(t, err, agent.ErrUnavailable, "529 Overloaded")
}

func TestAgentsOwnRetriesAreToldAndDoNotStall(t *testing.T) {
	for name, c := range map[string]struct {
		notice string
		want   agent.Waiting
	}{
		"claude": {claudeRetries(529, "overloaded"), agent.Waiting{Reason: "status 529, overloaded", Delay: 1500 * time.Millisecond}},
		"gemini": {thinks(`[Retry 1/10] {"error":{"code":503,"message":"Busy."}}. Retrying in 6s...`), agent.Waiting{Reason: "Busy.", Delay: 6 * time.Second}},
		"codex": {
			update(`{"sessionUpdate":"session_info_update","_meta":{"codex":{"error":{"message":"Reconnecting... 1/5","additionalDetails":"status 429","willRetry":true}}}}`),
			agent.Waiting{Reason: "status 429"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var seen events
			program := exchange(handshake, c.notice)
			program.Command[2] += "sleep 2; echo '" + says("Back.") + "'; sleep 600"

			_, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir(), OnEvent: seen.add, Stall: time.Second})

			requireOnly(t, err, agent.ErrStalled, "1s")
			assert.Equal(t, events{c.want, agent.Resumed{}, agent.Text{Text: "Back."}}, seen[1:len(seen)-2], "it stalls only once the model is back")
		})
	}
}

func TestAgentIsNotLeftToRetryAWrongKey(t *testing.T) {
	refused := claudeRetries(401, "authentication_failed")

	_, err := exchange(handshake, refused, refused, says("The login was renewed."), endTurn).Run(t.Context(), agent.Request{Dir: t.TempDir()})
	require.NoError(t, err)

	reason, err := runUntilWaiting(t, exchange(handshake, refused, refused, refused, hear))
	requireOnly(t, err, nil, "status 401, authentication failed")
	assert.Empty(t, reason)
}

func TestOverheardFailuresExplainSilence(t *testing.T) {
	for words, explained := range map[string]bool{"status 529: Overloaded": true, "status 429: insufficient_quota": false} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			outages := make(chan agent.Waiting, 2)
			outages <- agent.Waiting{Reason: words}
			outages <- agent.Waiting{Reason: words}
			close(outages)
			var seen events
			program := exchange(handshake)
			program.Command[2] += "sleep 2; echo '" + endTurn + "'"

			_, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir(), OnEvent: seen.add, Stall: time.Second, Outages: outages})

			if explained {
				require.NoError(t, err)
				assert.Equal(t, events{agent.Waiting{Reason: words}, agent.Resumed{}}, seen[1:len(seen)-2])
			} else {
				require.ErrorIs(t, err, agent.ErrStalled)
			}
		})
	}
}

func TestProvidersWaitOutranksTheBackOff(t *testing.T) {
	outages := make(chan agent.Waiting, 1)
	outages <- agent.Waiting{Reason: "status 429", Delay: 10 * time.Minute}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var seen events

	_, err := doing(t, scripted.Fail("status 429")).Run(ctx, agent.Request{Outages: outages, OnEvent: func(event agent.Event) {
		seen.add(event)
		if len(only[agent.Waiting](seen)) == 2 {
			cancel()
		}
	}})

	require.Equal(t, context.Canceled, err)
	assert.Greater(t, only[agent.Waiting](seen)[1].Delay, 5*time.Minute)
}

func TestAiderIsStartedAgainAfterAnOutage(t *testing.T) {
	t.Parallel()
	var seen events
	program := standInAider(`
		echo 'Tokens: 1k sent, 0 received. Cost: $0.25 message, $0.25 session.'
		if mkdir tried; then
			echo 'litellm.InternalServerError: AnthropicError - Overloaded'
			echo 'Retrying in 0.2 seconds...'
			sleep 2
			echo 'litellm.Timeout: no answer'
		else
			echo 'Applied edit to a.go'
		fi`)

	result, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir(), OnEvent: seen.add, Stall: time.Second})

	require.NoError(t, err)
	assert.Equal(t, agent.Usage{Tokens: 2000, Dollars: 0.5}, result.Usage)
	waits := only[agent.Waiting](seen)
	require.Len(t, waits, 2)
	assert.Equal(t, agent.Waiting{Reason: "litellm.InternalServerError: AnthropicError - Overloaded", Delay: 200 * time.Millisecond}, waits[0])
	assert.Equal(t, "litellm.Timeout: no answer", waits[1].Reason)
	assert.Len(t, only[agent.Resumed](seen), 1)
}
