package agent_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/runner/agent"
)

const (
	claudeProgram = "@agentclientprotocol/claude-agent-acp"
	codexProgram  = "@agentclientprotocol/codex-acp"
	geminiProgram = "gemini-cli"
)

func geminiRejects(attempt, reason string) string {
	return thinks("[Retry " + attempt + "] " + reason + ". Retrying in 4s...")
}

// Each agent has changed a file, and ends its turn as a success.
func TestEndOfTurnIsLookedBehind(t *testing.T) {
	done := []string{says("Done."), fills(20)}
	for name, c := range map[string]struct {
		program string
		// turns has what follows the tool call, and then what follows each further prompt.
		turns [][]string
		want  error
		words string // empty for a success
	}{
		"closing words":              {program: geminiProgram, turns: [][]string{done}},
		"none, from any other agent": {program: "other", turns: [][]string{{}}},
		"none until asked":           {program: claudeProgram, turns: [][]string{{}, done}},
		"more work when asked":       {program: geminiProgram, turns: [][]string{{}, {usesTool}, done}},
		"words before the tool only": {program: geminiProgram, turns: [][]string{{says("Next."), usesTool}, {}}, words: "empty or incomplete"},
		"none when asked":            {program: geminiProgram, turns: [][]string{{}, {says(" \n")}}, words: "empty or incomplete"},
		"never any":                  {program: claudeProgram, turns: [][]string{{}, {usesTool}, {usesTool}, {usesTool}}, words: "empty or incomplete"},
		"only codex's own":           {program: codexProgram, turns: [][]string{{}, {says("Warning: No metadata.\n\n")}}, words: "empty or incomplete"},
		"codex's filter": {
			program: codexProgram, turns: [][]string{{systemError, says("stream disconnected before completion: reason: content_filter")}},
			want: agent.ErrRefused, words: "content_filter",
		},
		"blocked": {
			program: geminiProgram, turns: [][]string{{geminiRejects("3/4", "SAFETY_BLOCKED"), fills(20)}},
			want: agent.ErrRefused, words: "SAFETY_BLOCKED",
		},
		"blocked once": {program: geminiProgram, turns: [][]string{append([]string{geminiRejects("1/4", "SAFETY_BLOCKED")}, done...)}},
		"malformed": {
			program: geminiProgram, turns: [][]string{{says("Next."), geminiRejects("3/4", "MALFORMED_FUNCTION_CALL"), fills(20)}},
			words: "MALFORMED_FUNCTION_CALL",
		},
		"malformed, with words": {
			program: geminiProgram, turns: slices.Repeat([][]string{{geminiRejects("3/4", "MALFORMED_FUNCTION_CALL"), says("Next."), fills(20)}}, 2),
			words: "MALFORMED_FUNCTION_CALL",
		},
		"malformed, and then mended": {
			program: geminiProgram, turns: [][]string{append([]string{geminiRejects("3/4", "MALFORMED_FUNCTION_CALL"), usesTool}, done...)},
		},
		"broken off": {program: geminiProgram, turns: [][]string{{says("Next I")}, done}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines := []string{fills(10), usesTool}
			for i, turn := range c.turns {
				lines = slices.Concat(lines, turn, []string{ends(i + 1), hear})
			}
			dir := t.TempDir()

			result, err := exchange(handshakeAs(c.program), lines[:len(lines)-1]...).Run(t.Context(), agent.Request{Dir: dir})

			assert.Len(t, heard(t, dir)[2:], len(c.turns))
			if c.words != "" {
				requireOnly(t, err, c.want, c.words)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.program != "other", strings.HasPrefix(result.Text, "Done."), result.Text)
		})
	}
}
