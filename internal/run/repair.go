package run

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
)

// MaxSummaryBytes is how much of a review's summary a repair is given.
const MaxSummaryBytes = 8 << 10

// Repair is what a watch has started a run for. A fix is given nothing else.
type Repair struct {
	// Head is the only commit that the work may go on. It is empty once a person has retried the run.
	Head      string    `json:"head,omitempty"`
	Checks    []string  `json:"checks,omitempty"`
	Threads   []string  `json:"threads,omitempty"`
	Summaries []Summary `json:"summaries,omitempty"`
	// Spent is the tokens of the earlier repairs, with which it shares a limit.
	Spent int64 `json:"spent,omitempty"`
}

// Summary is what a review says beside its threads. Text may be empty.
type Summary struct {
	By   forge.User `json:"by"`
	Text string     `json:"text,omitempty"`
}

// GoesOn reports whether the work may be added to a head. That of a run which is no repair goes on any.
func (r *Repair) GoesOn(head string) bool { return r == nil || r.Head == "" || r.Head == head }

// HasCheck is true of each check for a run that is no repair.
func (r *Repair) HasCheck(name string) bool { return r == nil || slices.Contains(r.Checks, name) }

// HasThread is true of each thread for a run that is no repair.
func (r *Repair) HasThread(id string) bool { return r == nil || slices.Contains(r.Threads, id) }

// retried is for a run that a person has asked for.
func (r *Repair) retried() *Repair {
	if r == nil {
		return nil
	}
	return &Repair{Checks: r.Checks, Threads: r.Threads, Summaries: r.Summaries}
}

// MayPushTo reports whether the run has yet to push to a pull request. A stack
// that was asked for there does not count: it may be waiting for this very merge.
func (r *Run) MayPushTo(pull int) bool {
	return r.State == Active && r.Pull.Number == pull && !r.ReadOnly
}
