package watch

import (
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Approval is a person's word for one diff. It is tied to that when it is first seen, since a
// forge names only the head, and the same head has another diff against another base.
type Approval struct {
	Key string     `json:"key"`
	By  forge.User `json:"by"`
	// Change is what was approved, or a later form of it that a restack has made. Its Fork is empty if that cannot be told.
	Change Change `json:"change"`
	// Differs is the last change that was found to be another.
	Differs Change `json:"differs,omitzero"`
	// ByCommand is set if `/harness land` gave it, so that the forge does not list it.
	ByCommand bool `json:"byCommand,omitempty"`
	// Counts is set while its author is a person with write access, and a second one if a rule wants that.
	Counts bool `json:"counts,omitempty"`
	// Asked is set once its author is to be asked to review what has changed.
	Asked bool `json:"asked,omitempty"`
}

// Approved reports whether a writer has approved the diff that was last seen.
func (w *Watch) Approved() bool {
	return slices.ContainsFunc(w.Approvals, func(a Approval) bool { return a.Counts && a.Change.Fork != "" && a.Change == w.Seen.Change })
}

// isSecondPerson reports whether someone has neither written a pull request nor asked for it.
func isSecondPerson(user forge.User, p *graph.PR) bool {
	return user.ID != p.Author.ID && !slices.ContainsFunc(p.Askers, func(asker forge.User) bool { return asker.ID == user.ID })
}

// lapsed lists the writers who have approved another diff, unless someone has approved this one.
func (w *Watch) lapsed() (approvals []*Approval) {
	if w.Approved() {
		return nil
	}
	for i := range w.Approvals {
		if w.Approvals[i].Counts {
			approvals = append(approvals, &w.Approvals[i])
		}
	}
	return approvals
}

// oweLapsed reports whether anyone is newly to be asked.
func (w *Watch) oweLapsed() (owed bool) {
	for _, a := range w.lapsed() {
		if !a.Asked && !a.ByCommand {
			a.Asked, owed = true, true
			w.owe(a.By)
		}
	}
	return owed
}

// forkOf is empty for a head that was never seen.
func (w *Watch) forkOf(head string) string {
	return slicesx.Find(w.Forks, func(c Change) bool { return c.Head == head }).Fork
}
