package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/runner/agent"
)

func TestCacheReadsWeighATenth(t *testing.T) {
	endsWith := func(usage string) string { return `{"id":3,"result":{"stopReason":"end_turn","usage":` + usage + `}}` }
	begins := func(usage string) string {
		return claudeSends(`{"type":"stream_event","event":{"type":"message_start","message":{"usage":` + usage + `}}}`)
	}
	for name, c := range map[string]struct {
		lines            []string
		tokens, weighted int64
	}{
		"beside the input": {
			[]string{endsWith(`{"inputTokens":900,"outputTokens":100,"cachedReadTokens":50000,"totalTokens":51000}`)}, 51_000, 6000,
		},
		"within the input": {
			[]string{endsWith(`{"inputTokens":50900,"outputTokens":100,"cachedReadTokens":50000,"totalTokens":51000}`)}, 51_000, 6000,
		},
		"more than the total": {
			[]string{endsWith(`{"inputTokens":900,"outputTokens":100,"cachedReadTokens":50000,"totalTokens":1000}`)}, 51_000, 6000,
		},
		"fewer than none": {
			[]string{endsWith(`{"inputTokens":900,"outputTokens":100,"cachedReadTokens":-5,"totalTokens":1000}`)}, 1000, 1000,
		},
		"estimated": {
			[]string{fills(10_000), usesTool, fills(11_000), fills(12_000), usesTool, usesTool, fills(13_000), endTurn},
			35_000, 10_000 + (1000 + 2000) + (1200 + 1000),
		},
		"estimated, and then found to be none": {
			[]string{fills(10_000), usesTool, fills(12_000), endsWith(`{"inputTokens":22000,"outputTokens":0,"totalTokens":22000}`)}, 22_000, 22_000,
		},
		"a context repeated by a failed turn": {
			[]string{fills(10_000), fails(503, "Busy."), hear, fills(10_000), ends(2)}, 10_000, 10_000,
		},
		"counted by claude": {
			[]string{
				begins(`{"input_tokens":10,"cache_read_input_tokens":90000,"output_tokens":1}`), fills(90_011),
				claudeSends(`{"type":"stream_event","event":{"type":"message_delta","usage":{"output_tokens":90}}}`), fills(90_100), usesTool,
				begins(`{"input_tokens":100,"cache_creation_input_tokens":91000}`), fills(91_100), usesTool, fills(91_100), endTurn,
			},
			181_200, 9100 + 91_100,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := exchange(handshake, c.lines...)

			result, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir(), MaxTokens: c.weighted})

			require.NoError(t, err)
			assert.Equal(t, c.tokens, result.Usage.Tokens)
			assert.Equal(t, c.weighted, result.Usage.Weighted())

			_, err = program.Run(t.Context(), agent.Request{Dir: t.TempDir(), MaxTokens: c.weighted - 1})
			require.ErrorIs(t, err, agent.ErrTokenLimit)
		})
	}
}
