package restacking

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about the timing and the failures most likely to lose work, or to bring it back.

// fixInCopy squashes a change into B's copy of A's last commit.
func fixInCopy(s *story.Story, files ...string) {
	s.Git("switch", "--quiet", "--detach", "B~2")
	s.Amend(files...)
	s.Git("rebase", "--quiet", "--onto", "HEAD", "B~2", "B")
	s.Push("B")
}

func TestARetriedAnswerCoversNoNewDoubt(t *testing.T) {
	s := story.OnGitHub(t)
	movedCommit(s)
	s.Forge.Hooks.Hold()
	s.Comment("B", "/harness restack --drop")
	story.NextSecond()
	fixInCopy(s, "fix", "made after the question\n")
	s.Forge.Inject(standin.Fault{Method: "POST", Path: `/issues/2/comments$`, Status: http.StatusBadGateway})
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	require.Contains(t, s.Files("B"), "fix")
}

func TestALateAnswerCoversNoNewDoubt(t *testing.T) {
	s := story.OnGitHub(t)
	movedCommit(s)
	s.Forge.Inject(standin.Fault{Path: `/collaborators/`, Times: 2, Status: http.StatusBadGateway})
	s.Forge.Hooks.Hold()
	s.Comment("B", "/harness restack --drop")
	story.NextSecond()
	fixInCopy(s, "fix", "made after the question\n")
	s.Forge.Hooks.Release(standin.Reversed)
	s.Settle()
	require.Contains(t, s.Files("B"), "fix")
}

func TestThePastedMergeKeepsAFileDeleted(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	pushToA(s)
	s.On("B")
	s.Git("merge", "--quiet", "--no-edit", "A")
	s.Commit("remove a3", "a3", "")
	s.Push("B")
	s.OnMain("other", "b2", "main's words\n")
	s.Squash("A")
	resolveAsAdvised(s, s.Clone(s.Repo), "B", "b2", "merge")
	s.Settle()
	require.NotContains(t, s.Files("B"), "a3")
}

func TestOneChainsFailureHoldsUpNoOther(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Grow("X", "main")
	s.Grow("Y", "X")
	s.Settle()
	s.Forge.Inject(standin.Fault{Method: "PATCH", Path: `/pulls/2$`, Times: -1, Status: http.StatusInternalServerError})
	s.Merge("A", standin.Squash)
	before := s.Repo.Head("Y")
	s.Merge("X", standin.Squash)
	s.Until("Y is restacked", func() bool { return s.Repo.Head("Y") != before })
	require.Equal(t, "A", s.Pull("B").Base)
}

func TestARetriedUndoLeavesALaterRestack(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Squash("A")
	s.Forge.ClearLogs()
	lift := s.Forge.Inject(standin.Fault{Method: "POST", Path: `/issues/2/comments$`, Times: -1, Status: http.StatusBadGateway})
	s.Comment("B", "/harness undo")
	s.Until("undone", func() bool { return len(s.Forge.Pushes()) == 1 })
	s.Comment("C", "/harness restack")
	s.Until("answered", func() bool { return len(s.Replies("C")) == 1 })
	lift()
	s.Settle()
	s.Shows("B", "main", "b1", "b2")
}

func TestCommitOfAHeadThatTheMirrorNeverSawIsInDoubt(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settle()
	s.Forge.Hooks.Hold()
	s.Branch("A", "main")
	s.Commit("a1", "a1", "a1\n")
	s.Commit("a2", "a2", "a2\n")
	s.Branch("B", "A")
	s.Commit("b1", "b1", "b1\n")
	s.On("A")
	s.Commit("a3", "a3", "a3\n")
	s.Open("A", "main")
	s.Open("B", "A")
	s.Git("reset", "--quiet", "--hard", "HEAD~2")
	s.Push("A")
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	s.Squash("A")
	s.Says(s.ChainComment("B"), "in doubt")
}
