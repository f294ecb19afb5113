package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/runner/agent"
)

// standInAider saves its options and its message, and then runs script.
func standInAider(script string) agent.Program {
	const takeArguments = `
		while [ $# -gt 0 ]; do
			case $1 in
			--message) printf %s "$2" > message; shift;;
			--message-file) cat "$2" > message; shift;;
			*) printf '%s\n' "$1" >> options;;
			esac
			shift
		done
		read -r answer && exit 9
	`
	return agent.Program{Name: "aider", Command: []string{"/bin/sh", "-c", takeArguments + script, "aider"}}
}

func TestAiderReportsBecomeEvents(t *testing.T) {
	dir := t.TempDir()
	program := standInAider(`
		echo 'litellm.RateLimitError: slow down'
		echo 'I will add it.'
		echo 'Tokens: 2.4k sent, 1.1k cache hit, 96 received. Cost: $0.01 message, $0.01 session.'
		echo 'Applied edit to src/a b.go'
		echo 'Tokens: 3k sent, 4 received.'
		echo 'Cost: $0.02 message, $0.03 session.'
		printf 'Done \377'`)
	program.Model = "--sonnet"
	var seen events

	result, err := program.Run(t.Context(), agent.Request{Dir: dir, OnEvent: seen.add})

	require.NoError(t, err)
	assert.Equal(t, agent.Result{Text: "Done \uFFFD", Usage: agent.Usage{Tokens: 5500, CacheReads: 1100, Dollars: 0.03}}, result)
	assert.Equal(t, []agent.ToolCall{{ID: "edit-1", Title: "Edit src/a b.go", Kind: "edit", Paths: []string{"src/a b.go"}}}, only[agent.ToolCall](seen))
	assert.Subset(t, strings.Fields(readFile(t, dir, "options")), []string{"--yes-always", "--no-auto-commits", "--no-gitignore", "--model=--sonnet"})
}

func TestAidersMessageStaysText(t *testing.T) {
	for _, prompt := range []string{"!touch planted", "/run touch planted", "--help", "$(touch planted) 'a\"", "a\x00b", strings.Repeat("long ", 1<<18)} {
		req := withOutbox(t)
		req.Prompt = prompt

		_, err := standInAider("true").Run(t.Context(), req)

		require.NoError(t, err)
		assert.True(t, readFile(t, req.Dir, "message") == "Request:\n\n"+prompt, "%.40q", prompt)
		assert.Empty(t, describe(t, req.Outbox))
	}
}

func TestAidersFailures(t *testing.T) {
	for script, c := range map[string]struct {
		want  error
		words string
		stall time.Duration
	}{
		`echo 'Model gpt-4o has hit a token limit!'`:     {want: agent.ErrContextOverflow, words: "gpt-4o"},
		`echo 'litellm.AuthenticationError: bad key'`:    {words: "bad key"},
		`echo 'Traceback: boom' >&2; exit 1`:             {want: agent.ErrCrashed, words: "boom"},
		`echo 'Tokens: 9k sent, 1 received.'; sleep 600`: {want: agent.ErrTokenLimit, words: "9001"},
		`sleep 600`:           {want: agent.ErrStalled, words: "200ms", stall: 200 * time.Millisecond},
		`exec >&-; sleep 600`: {want: agent.ErrStalled, words: "200ms", stall: 200 * time.Millisecond},
	} {
		_, err := standInAider(script).Run(t.Context(), agent.Request{Dir: t.TempDir(), MaxTokens: 5000, Stall: c.stall})

		requireOnly(t, err, c.want, c.words)
	}
}
