package render

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

func TestOnlyAVerifiedCommitGetsAGreenCheck(t *testing.T) {
	phase := func(commit string, checks ...string) run.Phase {
		return run.Phase{Published: true, Commits: []run.Commit{{ID: commit}}, Verify: job.Verification{Commands: checks, Passed: checks != nil}}
	}
	onTop := phase("head", "make")
	onTop.Verify.InstalledOnTop = true
	require.Contains(t, checkNote(&run.Run{}, &onTop), "does not show that those files name all that the work needs")
	for _, c := range []struct {
		state  run.State
		phases []run.Phase
		want   forge.StatusState
		says   string
	}{
		{run.Active, nil, forge.Pending, "A run is under way"},
		{run.Done, []run.Phase{phase("old", "make"), phase("head", "make"), {Published: true}}, forge.Success, "Done and verified"},
		{run.Done, []run.Phase{phase("head")}, forge.Neutral, "Done, but not verified"},
		{run.Done, []run.Phase{phase("old"), phase("head", "make")}, forge.Neutral, "Done, but not verified"},
		{run.Done, []run.Phase{onTop}, forge.Neutral, "Done, but verified only on top of the default branch's dependencies"},
		{run.Done, []run.Phase{phase("later", "make")}, forge.Neutral, "The run's work is in another commit"},
		{run.Done, []run.Phase{{Published: true}}, forge.Neutral, "The run changed nothing"},
		{run.Blocked, []run.Phase{phase("head", "make"), {}}, forge.Stopped, "The run was blocked"},
		{run.Cancelled, nil, forge.Stopped, "The run was cancelled"},
	} {
		check := RunCheck(&run.Run{State: c.state, Phases: c.phases}, "head", "")
		require.Equal(t, c.says, check.Description)
		require.Equal(t, c.want, check.State, c.says)
	}
}
