package render

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// RunCheck mirrors a run's comment on a commit.
func RunCheck(r *run.Run, commit, text string) forge.Check {
	state, description := checkOn(r, commit)
	return forge.Check{Status: forge.Status{Commit: commit, Name: forge.RunStatus, State: state, Description: description}, Key: r.ID, Summary: text}
}

// checkOn gives a success only to the commit that was verified. A run that stops adds nothing to a commit, and so does not fail it.
func checkOn(r *run.Run, commit string) (forge.StatusState, string) {
	pushed := pushedBy(r)
	switch {
	case r.State == run.Active:
		return forge.Pending, "A run is under way"
	case r.State != run.Done:
		return forge.Stopped, "The run was " + string(r.State)
	case pushed == nil:
		return forge.Neutral, "The run changed nothing"
	case pushed[len(pushed)-1].ID != commit:
		return forge.Neutral, "The run's work is in another commit"
	case slices.ContainsFunc(r.Phases, func(p run.Phase) bool { return p.Commits != nil && len(p.Verify.Commands) == 0 }):
		return forge.Neutral, "Done, but not verified"
	case slices.ContainsFunc(r.Phases, func(p run.Phase) bool { return p.Verify.OnlyWithChangedTests() }):
		return forge.Neutral, "Done, but verified only with changed tests"
	case slices.ContainsFunc(r.Phases, func(p run.Phase) bool { return p.Verify.InstalledOnTop }):
		return forge.Neutral, "Done, but verified only on top of the default branch's dependencies"
	}
	return forge.Success, "Done and verified"
}

func pushedBy(r *run.Run) (commits []run.Commit) {
	for _, phase := range r.Phases {
		commits = append(commits, phase.Commits...)
	}
	return commits
}
