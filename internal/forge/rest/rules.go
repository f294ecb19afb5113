package rest

import (
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// recentFor is how long what only informs people is taken to be unchanged.
const recentFor = time.Hour

// Recent keeps one answer for each repository, for an hour. The zero value is ready.
type Recent[T any] struct {
	mu      sync.Mutex
	answers map[int64]dated[T]
}

type dated[T any] struct {
	answer T
	at     time.Time
}

// Get returns the last answer, if there was one, and whether that is recent.
func (r *Recent[T]) Get(repo int64) (answer T, recent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.answers[repo]
	return last.answer, time.Since(last.at) < recentFor
}

// Put keeps an answer that is of now.
func (r *Recent[T]) Put(repo int64, answer T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil {
		r.answers = map[int64]dated[T]{}
	}
	r.answers[repo] = dated[T]{answer, time.Now()}
}

// Amend replaces an answer, and leaves its age.
func (r *Recent[T]) Amend(repo int64, answer T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last, known := r.answers[repo]; known {
		r.answers[repo] = dated[T]{answer, last.at}
	}
}

// AddRule notes that a rule names or matches a branch, and whether it closes that to writers.
func AddRule(sum *forge.BranchRules, names, closes bool, matches func(branch string) bool) {
	sum.Protected, sum.Closed = true, sum.Closed || closes
	sum.Trunk = sum.Trunk || names || closes && !ForAllBranches(matches)
}

// ForAllBranches reports whether a pattern leaves out no branch.
func ForAllBranches(matches func(branch string) bool) bool {
	return matches("a") && matches("Z9") && matches("a/b") && matches("Z9/y/x")
}
