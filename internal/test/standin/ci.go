package standin

import (
	"cmp"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Result is what CI says of a commit.
type Result struct {
	Commit, Name string
	State        forge.StatusState
	Summary, URL string
	// Log makes it a job of the forge's own CI, and not a status from outside.
	Log string
}

// Report sets a check, in place of an earlier one of its name.
func (r *Repo) Report(by *User, result Result) {
	defer r.forge.lock()()
	status := forge.Status{Commit: result.Commit, Name: result.Name, State: result.State, Description: result.Summary}
	if result.Log == "" || !r.forge.quirks.githubFeatures {
		r.emit(change{what: reported, by: by, status: r.addStatus(Status{Status: status, By: by, log: result.Log, url: result.URL})})
		return
	}
	check := &Check{Check: forge.Check{Status: status}, id: r.forge.nextID(), log: result.Log}
	r.checks = append(slicesx.Filter(r.checks, func(c *Check) bool { return c.Commit != check.Commit || c.Name != check.Name }), check)
	r.emit(change{what: checked, by: by, check: check})
}

// latestStatuses returns one of each name, oldest first.
func (r *Repo) latestStatuses(commit string) []Status {
	return slicesx.Filter(r.statuses, func(s Status) bool { return s.Commit == commit && r.status(commit, s.Name).id == s.id })
}

// sum is the worst state of the named checks. One that has not begun is pending, and a neutral or skipped one passes.
func (r *Repo) sum(commit string, names []string) forge.StatusState {
	sum := forge.Success
	for _, name := range names {
		state := r.status(commit, name).State
		for _, check := range r.checks {
			if check.Commit == commit && check.Name == name {
				state = check.State
			}
		}
		if state == "error" {
			state = forge.Failure
		}
		if sum != forge.Failure && state != forge.Success && state != forge.Neutral && state != "skipped" {
			sum = cmp.Or(state, forge.Pending)
		}
	}
	return sum
}

// jobLog is empty if there is no such job.
func (r *Repo) jobLog(id int64) string {
	if check := find(r.checks, func(c *Check) bool { return c.id == id }); check != nil {
		return check.log
	}
	return find(r.statuses, func(s Status) bool { return s.id == id }).log
}
