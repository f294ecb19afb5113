package agent

import (
	"math"

	"github.com/coder/acp-go-sdk"

	"github.com/agentharness/agent-harness/runner/internal/tally"
)

// minCached is the shortest context that the providers cache.
const minCached = 1024

// tokenCount is Usage's Tokens and CacheReads.
type tokenCount struct{ tokens, cacheReads int64 }

func (s tokenCount) plus(other tokenCount) tokenCount {
	tokens := tally.Add(s.tokens, other.tokens)
	if tokens == math.MaxInt64 {
		return tokenCount{tokens: tokens} // more cache reads must not make an absurd sum weigh less
	}
	return tokenCount{tokens, tally.Add(s.cacheReads, other.cacheReads)}
}

// A meter adds up a session's tokens. ACP gives them only at the end of a turn
// that did not fail, so until then it goes by the model's answers.
type meter struct {
	turns   tokenCount // before this one
	answers tokenCount // of this turn, before the current one
	current tokenCount
	// previous is the size of the context at the last answer.
	previous int64
	// counted has the current answer's own figures, from an agent that passes them on.
	counted *claudeUsage
	// idle is set from the end of a turn until the context changes. Agents repeat its size when they fail.
	idle bool
}

func (m *meter) total() tokenCount { return m.turns.plus(m.answers).plus(m.current) }

// estimate takes the size of the context. Each answer reads all of it, and finds
// in the cache what the answer before had.
func (m *meter) estimate(used int64) {
	if m.counted != nil || m.idle && used == m.previous {
		return
	}
	m.idle = false
	m.current.tokens = max(m.current.tokens, used)
	if m.previous >= minCached {
		m.current.cacheReads = min(m.previous, m.current.tokens)
	}
}

// count takes the current answer's figures so far. An update may leave out those that it does not change.
func (m *meter) count(next claudeUsage) {
	var was claudeUsage
	if m.counted != nil {
		was = *m.counted
	}
	now := claudeUsage{max(was.Input, next.Input), max(was.CacheWrites, next.CacheWrites), max(was.CacheReads, next.CacheReads), max(was.Output, next.Output)}
	m.counted, m.current = &now, tokenCount{tally.Add(now.Input, now.CacheWrites, now.CacheReads, now.Output), now.CacheReads}
}

// toolEnded is what leads to another answer, where the agent does not say when one begins.
func (m *meter) toolEnded() {
	if m.counted == nil {
		m.idle = false
		m.nextAnswer()
	}
}

func (m *meter) nextAnswer() {
	if m.current.tokens > 0 {
		m.previous = m.current.tokens
	}
	m.answers, m.current = m.answers.plus(m.current), tokenCount{}
	if m.counted != nil {
		m.counted = &claudeUsage{}
	}
}

// endTurn replaces the turn's estimate with the agent's figures, if it gave any.
func (m *meter) endTurn(usage *acp.Usage) {
	m.nextAnswer()
	if exact := tokenCountOf(usage); exact.tokens > 0 {
		m.answers = exact
	}
	m.turns, m.answers, m.idle = m.turns.plus(m.answers), tokenCount{}, true
}

func tokenCountOf(usage *acp.Usage) tokenCount {
	if usage == nil {
		return tokenCount{}
	}
	// gemini counts cache reads in the input too, and the others beside it. The total has them once.
	exact := tokenCount{tokens: max(usage.TotalTokens, tally.Add(usage.InputTokens, usage.OutputTokens))}
	if usage.CachedReadTokens != nil {
		exact.cacheReads = max(*usage.CachedReadTokens, 0)
	}
	if exact.cacheReads > exact.tokens { // this agent's total leaves them out
		exact.tokens = tally.Add(exact.tokens, exact.cacheReads)
	}
	return exact
}
