package run

import (
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Retry returns a run that goes on where r stopped.
func (r *Run) Retry(id string) *Run {
	again := &Run{ID: id, Pull: r.Pull, Request: r.Request, Kind: r.Kind, ReadOnly: r.ReadOnly, Details: r.Details, Subject: r.Subject,
		State: Active, Retries: r.ID, Earlier: r.Kept, Unsent: r.Unsent, NewInstructions: r.NewInstructions, CreatedAt: time.Now().UTC()}
	again.Request.Repair = r.Request.Repair.retried()
	for _, phase := range r.Phases {
		if !phase.Published {
			again.Phases = append(again.Phases, Phase{Name: phase.Name, Tasks: phase.With(nil), Declared: phase.Declared, Joined: phase.Joined, AwaitsLater: phase.AwaitsLater})
		}
	}
	// Work that is all in protected paths is not kept, and not lost either: a person applies it.
	if r.Kept == nil && again.Phases != nil && !r.stoppedFor(ProtectedPath) {
		again.Phases[0].Restart()
	}
	again.Steering.Steers = r.Steering.Steers
	if r.Kept != nil && !r.stoppedFor(BadBundle) {
		again.Steering.Followed = r.Steering.Followed
	}
	again.QuoteQuestion(r)
	return again
}

// QuoteQuestion adds to the instructions the question at which another run stopped, if it did.
func (r *Run) QuoteQuestion(stopped *Run) {
	if stopped.stoppedFor(job.NeedsPerson) {
		r.Request.add("An earlier agent stopped to ask a person the following. The answer is below it, or else in the comments.\n\n" + excerpt.Quoted(stopped.Stop.Detail))
	}
}

func (r *Run) stoppedFor(cause job.Cause) bool { return r.Stop != nil && r.Stop.Cause == cause }

// Instruct adds a person's words to those of the request.
func (r *Run) Instruct(words string) {
	words = strings.TrimSpace(words)
	if words != "" {
		r.Request.add(words)
		r.NewInstructions = true
	}
}

func (r *Request) add(instructions string) {
	r.Instructions = strings.TrimSpace(r.Instructions + "\n\n" + instructions)
}
