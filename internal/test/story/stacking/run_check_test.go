package stacking

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestARunThatStopsLeavesNothingGreenAndHoldsNothingUp(t *testing.T) {
	s := story.On(t, story.AsToken)
	s.MostlyDiligent(story.Task("T002", scripted.NeedsPerson("Which colour?")))
	s.WithSpec("run:\n  verify: 'true'\n")
	s.Repo.Guard("main", standin.Gate{Checks: []string{"unit"}})
	s.Repo.Grant(s.Forge.Bot, standin.Admin)
	status := func() standin.Status { return s.Repo.Status(s.Repo.Head("A"), forge.RunStatus) }
	s.Say("A", "/harness run T003")
	require.Equal(t, forge.Success, status().State)

	s.Says(s.Say("A", "/harness run T002"), "Blocked")

	require.NotContains(t, []forge.StatusState{forge.Success, forge.Pending}, status().State)
	s.Says(status().Description, "blocked")
	s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head("A"), Name: "unit", State: forge.Success})
	s.Says(s.Say("A", "/harness fix"), "nothing to fix")
	s.Says(s.Say("A", "/harness land"), "Landed")
}
