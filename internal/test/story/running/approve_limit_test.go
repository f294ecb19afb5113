package running

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestAnApprovalOverTheLimitPushesNothing(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.RunnerSlots, s.Settings.RunnerToken, s.Settings.RunsPerPerson = 0, "no runner comes", 1
	s.WithSpec("")
	s.Branch("plan", "main")
	s.Commit("plan by hand", story.MissionFile, handWritten)
	s.Open("plan", "main")
	s.Say("plan", "/harness plan --spec "+story.JarsFolder)
	s.Comment("A", "/harness run T002")
	s.UntilReply("A", "Queued")

	before := s.Repo.Head("plan")
	for i, command := range []string{"/harness approve", "/harness approve --stack"} {
		s.Comment("plan", command+" --spec "+story.JarsFolder)
		s.Until("it is answered", func() bool { return len(s.Replies("plan")) == i+2 })
		s.Says(s.Replies("plan")[i+1], "has reached the limit")
		require.Equal(t, before, s.Repo.Head("plan"), command)
	}
}
