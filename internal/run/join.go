package run

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/run/job"
)

// WaitsForLater reports whether a stop may only mean that the phase's tests need later tasks.
// After a join that holds for any failing check, since one more phase may not have been enough.
func (p *Phase) WaitsForLater(stop *job.Stop) bool {
	checkFails := (stop.Cause == job.SameFailure || stop.Cause == job.StepLimit) && p.Verify.Commands != nil && !p.Verify.Passed && p.Verify.OldTests == ""
	return stop.Cause == job.TestsFirst || p.Joined != nil && checkFails
}

// Holds reports whether the phase has each task of another.
func (p *Phase) Holds(other Phase) bool {
	return !slices.ContainsFunc(other.Tasks, func(task Task) bool { return !p.has(task) })
}

func (p *Phase) has(task Task) bool {
	return slices.ContainsFunc(p.Tasks, func(own Task) bool { return own.Key() == task.Key() })
}

// Join gives the phase the tasks of a later one, so that they get one verdict.
func (p *Phase) Join(later Phase) {
	for _, task := range later.Tasks {
		if !p.has(task) {
			p.Tasks = append(p.Tasks, task)
		}
	}
	p.Joined, p.AwaitsLater = append(p.Joined, later.Name), false
}

// JoinNext joins the phase after the current one to that, and reports whether there was one.
func (r *Run) JoinNext() bool {
	i := slices.IndexFunc(r.Phases, func(p Phase) bool { return !p.Published })
	if i+1 == len(r.Phases) {
		return false
	}
	r.Phases[i].Join(r.Phases[i+1])
	r.Phases = slices.Delete(r.Phases, i+1, i+2)
	return true
}

// HasJoined reports whether the run has taken in a phase or a layer of this name.
func (r *Run) HasJoined(name string) bool {
	return slices.ContainsFunc(r.Phases, func(p Phase) bool { return slices.Contains(p.Joined, name) })
}
