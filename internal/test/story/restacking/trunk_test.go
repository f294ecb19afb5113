package restacking

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestAChainTellsOfItsTrunkAndFollowsItWhenAsked(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Settle()
		before := s.Heads("A", "B", "C")
		requests := len(s.Forge.Requests())
		s.OnMain("harmless", "m1", "main's")
		s.Settle()
		require.Empty(s.T, s.Forge.Requests()[requests:], "mere movement of the trunk costs no request to the API")
		s.OnMain("clash", "a1", "main's")
		s.Settle()
		s.Says(s.ChainComment("A"), "conflicts with `main`", "- `a1`")

		s.Git("rm", "--quiet", "a1")
		s.Commit("no clash")
		s.Push("main")
		s.Settle()
		s.Says(s.ChainComment("A"), "`A` · up to date")
		s.Says(s.Say("B", "/harness restack --trunk --dry-run"), "`A`: move onto `main`", "`C`: move onto `B`")
		require.Equal(s.T, before, s.Heads("A", "B", "C"))

		s.Says(s.Say("B", "/harness restack --trunk"), "Restack done")
		require.Equal(s.T, s.Repo.Head("main"), s.OnForge("rev-parse", "C~6"))
		s.Shows("B", "A", "b1", "b2")
	})
}

func TestChangesShowsAReviewerWhatIsNew(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Says(s.Say("B", "/harness changes"), "not reviewed")
		s.Review("B", forge.Approved, "")
		s.Squash("A")
		s.Git("switch", "--quiet", "B")
		s.Git("pull", "--quiet", "--rebase")
		s.Commit("edit", "b1", "/harness undo\n```\n/close\n")
		s.Push("B")
		reply := s.Say("B", "/harness changes")
		s.Says(reply, "Changes since your last review", "+/close")
		require.NotContains(s.T, reply, "a1")
		require.Equal(s.T, forge.Open, s.Pull("B").State)
	})
}
