package stacking

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// watchHolds waits for the reason why a pull request is not merged, and fails at once if it is.
func watchHolds(s *story.Story, branch, reason string) {
	s.T.Helper()
	s.Until(branch+" says "+reason, func() bool {
		return s.Pull(branch).State != forge.Open || strings.Contains(strings.Join(s.BotComments(branch, "chain"), ""), reason)
	})
	require.Equal(s.T, forge.Open, s.Pull(branch).State)
}

func TestASecondPersonMustHaveReadThePresentDiff(t *testing.T) {
	s := story.OnGitHub(t)
	s.Repo.Guard("main", standin.Gate{Approvals: 1})
	reviewer := s.Forge.AddUser("reviewer", standin.Writer)
	s.Agent(scripted.Always(scripted.Run("echo hello >> greeting")))
	s.Start()
	s.Issues["issue"] = s.Repo.OpenIssue(s.Writer, "Greet", "Say hello.")
	s.Says(s.Say("issue", "/harness do"), "Done")
	branch := s.Opened()[0]
	s.Must(s.Repo.Review(reviewer, s.Pull(branch).Number, forge.Approved))
	s.Say(branch, "/harness do Say it twice.")
	s.Review(branch, forge.Approved, "")

	s.Say(branch, "/harness watch --land")

	watchHolds(s, branch, "its diff has changed after that of `reviewer`")
	s.Must(s.Repo.Review(reviewer, s.Pull(branch).Number, forge.Approved))
	s.Until("it is merged", func() bool { return s.Pull(branch).State == forge.Merged })
}

func TestAnApprovalFromBeforeAChangeOfBaseDoesNotCount(t *testing.T) {
	s := story.OnGitHub(t)
	s.Branch("unread", "main")
	s.Commit("unread", "unread", "unread\n")
	s.Push("unread")
	s.Grow("A", "unread")
	s.Must(s.Repo.Review(s.Forge.AddUser("reviewer", standin.Writer), s.Pulls["A"], forge.Approved))
	s.Commit("nothing")
	s.Push("A")
	s.Settle()
	s.Must(s.Repo.Retarget(s.Writer, s.Pulls["A"], "main"))
	s.Settle()

	s.Say("A", "/harness watch --land")

	watchHolds(s, "A", "its diff has changed after that of `reviewer`")
}

func TestACancelInAReviewFurtherUpStopsTheMerge(t *testing.T) {
	s := story.OnGitHub(t)
	reviewer := s.Forge.AddUser("reviewer", standin.Writer)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Grow("C", "B")
	s.Say("C", "/harness watch --land")
	s.Forge.Hooks.Hold()
	story.NextSecond()
	s.Must(s.Repo.SubmitReview(reviewer, s.Pulls["B"], standin.NewReview{Verdict: forge.Approved, Summary: "/harness cancel"}))
	s.Must(s.Repo.Review(reviewer, s.Pulls["A"], forge.Approved))

	s.Until("the cancel is found", func() bool {
		return s.Pull("A").State != forge.Open || strings.Contains(strings.Join(s.Replies("B"), ""), "Ended the watch")
	})
	s.Forge.Hooks.Release(slices.Clone)
	require.Equal(t, forge.Open, s.Pull("A").State)
}

func TestASkipLabelDropsARepair(t *testing.T) {
	s := story.OnGitHub(t)
	gate := s.Gate()
	s.Agent(story.Fixing(gate.Action(), scripted.Write("a1", "mended\n")))
	s.Grow("A", "main")
	s.Say("A", "/harness watch")
	reportUnit(s, "A", forge.Failure, "broken")
	gate.Await()

	s.Forge.Hooks.Hold()
	s.Must(s.Repo.Label(s.Writer, s.Pulls["A"], graph.SkipLabel))
	gate.Open()
	s.Settle()
	s.Forge.Hooks.Release(slices.Clone)

	s.Shows("A", "main", "a1", "a2")
	require.Equal(t, "mended", s.File(s.WipBranches()[0], "a1"))
}

func TestARepairMayEndInPlainWords(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Fixing(scripted.Say("The CI's disk was full.")))
	s.Configure("run:\n  verify: test -f a1\n")
	s.Grow("A", "main")
	reportUnit(s, "A", forge.Failure, "broken")

	s.Comment("A", "/harness watch")

	watchSays(s, "A", "no change needed for the failed check `unit`")
	s.Says(repairsOf(s, "A")[0], "Done", "disk was full.")
	require.NotContains(t, repairsOf(s, "A")[0], "not verified")
	require.Empty(t, s.BotComments("A", "watch"), "no brake is pulled")
	s.Shows("A", "main", "a1", "a2")
}
