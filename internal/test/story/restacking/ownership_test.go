package restacking

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about which commits are the parent's, and which the child's.

func TestRestackKeepsADeletedFileDeleted(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Branch("B", "A")
	s.Commit("remove a1", "a1", "")
	s.Open("B", "A")
	s.Grow("C", "B")
	s.Squash("A")
	require.Equal(t, "D\ta1", s.OnForge("diff", "--name-status", "main...B"))
	require.NotContains(t, s.Files("C"), "a1")
}

func TestRestackBringsNoAmendedChangeBack(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.AmendedParent()
		s.Merge("A", mergeKeepingCommits[s.Forge.Kind()])
		s.Settle()
		require.Equal(s.T, "b1\nb2\nc1\nc2", s.OnForge("diff", "--name-only", "main", "C"))
		require.Equal(s.T, "b1\nb2", s.OnForge("diff", "--name-only", "main...B"))
		s.Shows("B", "main", "b1", "b2")
	})
}

func TestRestackLeavesABranchThatWasRebasedByHand(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Forge.Hooks.Hold()
	s.Merge("A", standin.Squash)
	s.Git("fetch", "--quiet")
	s.Git("rebase", "--quiet", "--onto", "origin/main", "A", "B")
	s.Push("B")
	byHand := s.Repo.Head("B")
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	require.Equal(t, byHand, s.Repo.Head("B"))
	s.Shows("B", "main", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
}

func TestRestackStopsWhereNothingWouldBeLeft(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	before := s.Heads("B", "C")
	s.OnMain("the same as B", "b1", "b1\n", "b2", "b2\n")
	s.Squash("A")
	require.Equal(t, before, s.Heads("B", "C"))
	require.Equal(t, forge.Open, s.Pull("B").State)
	s.Says(s.ChainComment("B"), "Nothing would be left")
}

// movedCommit is a chain in which a2 was taken out of A, and is still in B.
func movedCommit(s *story.Story) {
	s.Chain()
	s.On("A")
	s.Git("reset", "--quiet", "--hard", "HEAD~")
	s.Push("A")
	before := s.Heads("B", "C")
	s.Squash("A")
	require.Equal(s.T, before, s.Heads("B", "C"))
	require.Equal(s.T, "main", s.Pull("B").Base)
	require.Equal(s.T, forge.Failure, s.Status("B"))
	s.Says(s.ChainComment("B"), "in doubt", "`a2`", "--keep", "--drop")
	s.Say("B", "/harness restack")
	require.Equal(s.T, before, s.Heads("B", "C"))
}

func TestRestackDropsACommitRemovedFromTheParentOnRequest(t *testing.T) {
	s := story.OnGitHub(t)
	movedCommit(s)
	s.Say("B", "/harness restack --drop")
	require.Equal(t, "b1\nb2\nc1\nc2", s.OnForge("diff", "--name-only", "main", "C"))
	s.Says(s.ChainComment("B"), "Dropped, as asked", "`a2`")
}

func TestRestackAsksAboutAFixSquashedIntoTheParentsCommit(t *testing.T) {
	const fixed = "a2, fixed\n"
	s := story.OnGitHub(t)
	s.Chain()
	s.Git("switch", "--quiet", "--detach", "A")
	s.Amend("a2", fixed)
	s.Git("rebase", "--quiet", "--onto", "HEAD", "A", "B")
	s.Push("B")
	before := s.Repo.Head("B")
	s.Squash("A")
	require.Equal(t, before, s.Repo.Head("B"))
	s.Says(s.ChainComment("B"), "in doubt", "`a2`")

	s.Say("B", "/harness restack --keep")
	s.Shows("B", "main", "a2", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
	require.Equal(t, fixed, s.File("C", "a2")+"\n")
}

func TestRestackKeepsACommitPushedToTheParentAfterItsMerge(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Grow("A", "main")
		s.Grow("B", "A")
		s.Settle()
		s.Forge.Hooks.Hold()
		s.Merge("A", standin.Squash)
		s.On("A")
		s.Commit("late", "late", "work\n")
		s.Git("rebase", "--quiet", "A", "B")
		s.Push("A", "B")
		s.Forge.Hooks.Release(standin.AsIs)
		s.Settle()
		s.Shows("B", "main", "late", "b1", "b2")
	})
}

func TestRestackFollowsAReorderedChain(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Settle()
	s.Must(s.Repo.Retarget(s.Writer, s.Pulls["B"], "main"))
	s.Settle() // for a moment, B shows A's commits as its own
	s.Git("rebase", "--quiet", "--onto", "main", "A", "B")
	s.Git("rebase", "--quiet", "B", "A")
	s.Push("A", "B")
	s.Must(s.Repo.Retarget(s.Writer, s.Pulls["A"], "B"))
	s.Settle()
	s.Squash("B")
	s.Shows("A", "main", "a1", "a2")
}

func TestRestackAfterTheMirrorIsLost(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.AmendedParent()
		s.Must(os.RemoveAll(filepath.Join(s.Settings.DataDir, "mirrors")))
		s.Repo.SetRules(standin.Rules{AutoDelete: true})
		s.Squash("A")
		s.Shows("B", "main", "b1", "b2")
		require.NotContains(s.T, s.Files("C"), "regret")
	})
}

func TestAnAnswerCoversOnlyTheCommitsThatWereShown(t *testing.T) {
	s := story.OnGitHub(t)
	movedCommit(s)
	s.Forge.Hooks.Hold()
	s.Comment("B", "/harness restack --drop")
	fixInCopy(s, "fix", "made after the question\n")
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	require.Contains(t, s.Files("B"), "fix")
	s.Says(s.ChainComment("B"), "in doubt")
}
