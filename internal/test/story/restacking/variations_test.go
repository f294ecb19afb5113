package restacking

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories vary the restack cases in the ways most likely to lose work, or to bring it back.

// fixInCopy squashes a change into B's copy of A's last commit.
func fixInCopy(s *story.Story, files ...string) {
	s.Git("switch", "--quiet", "--detach", "B~2")
	s.Amend(files...)
	s.Git("rebase", "--quiet", "--onto", "HEAD", "B~2", "B")
	s.Push("B")
}

func TestKeepLeavesTheParentsAmendment(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	fixInCopy(s, "fix", "B's fix\n")
	s.On("A")
	s.Amend("reviewed", "asked for in A's review\n")
	s.Push("A")
	s.Squash("A")
	s.Says(s.Say("B", "/harness restack --keep"), "Restack done")
	require.Equal(t, "A\tb1\nA\tb2\nA\tfix", s.OnForge("diff", "--name-status", "main", "B"))
}

func TestKeepKeepsAFixThatRemoves(t *testing.T) {
	s := story.OnGitHub(t)
	s.Branch("A", "main")
	s.Commit("a1", "a1", "a1\n")
	s.Commit("a2", "a2", "a2\n", "secret", "oops\n")
	s.Open("A", "main")
	s.Grow("B", "A")
	s.Settle()
	fixInCopy(s, "secret", "")
	s.OnMain("other", "other", "work\n")
	s.Git("rebase", "--quiet", "main", "A")
	s.Push("A")
	s.Squash("A")
	s.Says(s.Say("B", "/harness restack --keep"), "Restack done")
	require.NotContains(t, s.Files("B"), "secret", s.ChainComment("B"))
}

func TestAPlainMergeOfTheTrunkDoesNotBringAnAmendedChangeBack(t *testing.T) {
	s := story.OnGitHub(t)
	s.AmendedParent()
	s.OnMain("other", "b2", "main's words\n")
	s.Squash("A")
	s.Says(s.ChainComment("B"), "conflicts")
	s.Git("fetch", "--quiet")
	s.On("B")
	s.Git("merge", "--quiet", "--no-edit", "-X", "ours", "origin/main")
	s.Push("B")
	s.Settle()
	require.NotContains(t, s.Files("C"), "regret")
	require.Equal(t, forge.Success, s.Status("B"))
}

func TestAPlainMergeOfTheTrunkSettlesNoDoubt(t *testing.T) {
	s := story.OnGitHub(t)
	movedCommit(s)
	s.Git("fetch", "--quiet")
	s.On("B")
	s.Git("merge", "--quiet", "--no-edit", "origin/main")
	s.Push("B")
	s.Settle()
	s.Say("B", "/harness restack --drop")
	require.NotContains(t, s.Files("B"), "a2")
}

func TestAStaleForcePushOverARestackIsMarked(t *testing.T) {
	s := story.OnGitHub(t)
	s.AmendedParent()
	s.Squash("A")
	s.On("B")
	s.Commit("b3", "b3", "b3\n")
	s.Push("B")
	s.Settle()
	require.Contains(t, s.Files("B"), "b3")
	require.Equal(t, forge.Pending, s.Status("B"))
	s.Say("B", "/harness restack")
	s.Shows("B", "main", "b1", "b2", "b3")
	s.Shows("C", "B", "c1", "c2")
}

func TestChildOfAnEmptiedPullRequestShedsItsGrandparent(t *testing.T) {
	s := story.OnGitHub(t)
	s.AmendedParent()
	s.OnMain("the same as B", "b1", "b1\n", "b2", "b2\n")
	s.Squash("A")
	s.Says(s.ChainComment("B"), "Close it")
	s.Must(s.Repo.Close(s.Writer, s.Pulls["B"]))
	s.Settle()
	s.Says(s.ChainComment("C"), "change this pull request's base")
	s.Must(s.Repo.Retarget(s.Writer, s.Pulls["C"], "main"))
	s.Settle()
	reply := s.Say("C", "/harness restack")
	require.NotContains(t, s.Files("C"), "regret", reply)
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

func TestAnAnswerInAdvanceDoesNotLinger(t *testing.T) {
	s := story.OnGitHub(t)
	movedCommit(s)
	s.Says(s.Say("C", "/harness restack --drop"), "stopped short")
	s.Git("switch", "--quiet", "--detach", "C~2")
	s.Amend("fix", "made after the answer\n")
	s.Git("rebase", "--quiet", "--onto", "HEAD", "C~2", "C")
	s.Push("C")
	s.Settle()
	s.Say("B", "/harness restack --keep")
	require.Contains(t, s.Files("C"), "fix")
}

// releasedIntegration is a long-lived branch that no setting names, and that was merged into main once.
func releasedIntegration(s *story.Story) {
	s.Grow("integration", "main")
	s.Merge("integration", standin.MergeCommit)
	s.Settle()
	story.NextSecond()
	s.Commit("unreleased", "unreleased", "work\n")
	s.Push("integration")
	s.Grow("A", "integration")
	s.Grow("B", "A")
	s.Settle()
}

func TestUndoLeavesALongLivedBase(t *testing.T) {
	s := story.OnGitHub(t)
	releasedIntegration(s)
	s.Squash("A")
	s.Shows("B", "integration", "b1", "b2")
	s.Say("B", "/harness undo")
	s.On("B")
	s.Commit("b3", "b3", "b3\n")
	s.Push("B")
	s.Settle()
	require.Equal(t, "integration", s.Pull("B").Base)
}

func TestRestackLeavesALongLivedBase(t *testing.T) {
	s := story.OnGitHub(t)
	releasedIntegration(s)
	s.Say("A", "/harness restack")
	s.Shows("A", "integration", "a1", "a2")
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
	comment, elsewhere := s.ChainComment("B"), s.Clone(s.Repo)
	_, err := elsewhere.Paste(comment, 0)
	require.Error(t, err)
	elsewhere.Write("b2", "resolved\n")
	elsewhere.Git("merge", "--continue")
	_, err = elsewhere.Paste(comment, 1)
	s.Must(err)
	s.Settle()
	require.NotContains(t, s.Files("B"), "a3")
}

func TestTheBotsOwnMergeRaisesNoDoubt(t *testing.T) {
	s := story.OnGitHub(t)
	s.Configure("chain:\n  strategy: merge\n")
	s.AmendedParent()
	s.Says(s.Say("B", "/harness restack"), "Restack done")
	require.NotContains(t, s.Files("B"), "regret")
	s.Squash("A")
	require.NotContains(t, s.ChainComment("B"), "in doubt")
}

func TestAMergeThatWasPushedOverIsInDoubt(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Forge.Hooks.Hold()
	s.Merge("B", standin.Squash)
	s.On("A")
	s.Amend("a2", "better\n")
	s.Push("A")
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	require.Contains(t, s.Files("C"), "b1")
	s.Says(s.ChainComment("C"), "in doubt", "`b1`")
	s.Say("C", "/harness restack --keep")
	s.Shows("C", "A", "b1", "b2", "c1", "c2")
}

func TestOpenedOnADeadBranch(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Squash("A")
	story.NextSecond()
	s.Grow("B", "A")
	s.Settle()
	s.Says(s.ChainComment("B"), "before this pull request was opened")
	s.Grow("C", "A")
	s.Say("C", "/harness restack")
	s.Shows("C", "main", "c1", "c2")
	s.Squash("B")
	s.Says(s.ChainComment("B"), "never reached")
}

func TestAChildOnANewerTrunkKeepsIt(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.OnMain("needed by C", "needed", "work\n")
	s.Git("rebase", "--quiet", "main", "C")
	s.Push("C")
	s.Settle()
	reply := s.Say("C", "/harness restack")
	require.Contains(t, s.Files("C"), "needed", reply)
}

func TestAChangeThatTheTrunkTookBackStaysTheChilds(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Branch("B", "A")
	s.Commit("turn the flag on", "flag", "on\n")
	s.Commit("b2", "b2", "b2\n")
	s.Open("B", "A")
	s.Settle()
	s.AuthorDate = "1700000500 +0000"
	s.OnMain("try the flag", "flag", "on\n")
	s.OnMain("not yet", "flag", "")
	s.Git("rebase", "--quiet", "main", "A")
	s.Push("A")
	s.Squash("A")
	require.Contains(t, s.Files("B"), "flag", s.ChainComment("B"))
}

func TestASecondRestackAddsNoSecondMerge(t *testing.T) {
	t.Parallel()
	s := story.New(t, story.AsGitLab)
	s.Configure("chain:\n  strategy: merge\n")
	s.Chain()
	s.OnMain("other", "other", "work\n")
	s.Merge("A", standin.Rebase)
	s.Settle()
	before := s.Heads("B", "C")
	s.Say("B", "/harness restack")
	require.Equal(t, before, s.Heads("B", "C"))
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
