package stacking

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const mergeRequest = `/(pulls|merge_requests)/\d+/merge$`

// landing waits until the comment that follows the last landing of a branch has all these parts, and the bot has come to rest.
func landing(s *story.Story, branch string, parts ...string) {
	s.T.Helper()
	s.Until("the landing says "+strings.Join(parts, " and "), func() bool {
		var last string
		for _, reply := range s.Replies(branch) {
			if strings.Contains(reply, "` at ") {
				last = reply
			}
		}
		for _, part := range parts {
			if !strings.Contains(last, part) {
				return false
			}
		}
		return true
	})
	s.Settle()
}

func waitsFor(s *story.Story, branch, what string) string {
	return link(s, branch) + " is waiting for** " + what
}

// landed checks that of all the pull requests just these are merged.
func landed(s *story.Story, want ...string) {
	s.T.Helper()
	var merged []string
	for branch := range s.Pulls {
		if s.Pull(branch).State == forge.Merged {
			require.Equal(s.T, "main", s.Pull(branch).Base, branch)
			merged = append(merged, branch)
		}
	}
	require.ElementsMatch(s.T, want, merged)
}

// rewrites counts the bot's pushes to each branch.
func rewrites(s *story.Story) map[string]int {
	counts := map[string]int{}
	for _, push := range s.Forge.Pushes() {
		for _, move := range push.Moved {
			counts[move.Branch]++
		}
	}
	return counts
}

func approves(s *story.Story, reviewer *standin.User, branch string) {
	s.T.Helper()
	s.Must(s.Repo.Review(reviewer, s.Pulls[branch], forge.Approved))
}

// heldLanding orders the landing of A, B and C. A is merged, and B waits for the reviewer that it returns.
func heldLanding(s *story.Story) *standin.User {
	s.T.Helper()
	reviewer := s.Forge.AddUser("reviewer", standin.Writer)
	s.Chain()
	s.Repo.AllowMethods(standin.Squash)
	s.Repo.Guard("main", standin.Gate{Approvals: 1})
	approves(s, reviewer, "A")
	s.Comment("C", "/harness land")
	landing(s, "C", waitsFor(s, "B", "1 approval"))
	landed(s, "A")
	return reviewer
}

func TestLandMergesByTheRepositorysMethodAndRewritesEachBranchOnce(t *testing.T) {
	t.Parallel()
	once := map[string]int{"B": 1, "C": 1, "above": 1, "beside": 1}
	for name, c := range map[string]struct {
		forge    standin.Options
		rules    standin.Rules
		rewrites map[string]int
	}{
		"github squash":       {story.AsApp, standin.Rules{Methods: []standin.Method{standin.Squash}, AutoDelete: true}, once},
		"github rebase":       {story.AsToken, standin.Rules{Methods: []standin.Method{standin.Rebase}}, once},
		"github merge commit": {story.AsApp, standin.Rules{Methods: []standin.Method{standin.MergeCommit}}, map[string]int{}},
		"gitlab fast-forward": {story.AsGitLab, standin.Rules{Methods: []standin.Method{standin.FastForward}},
			map[string]int{"A": 1, "B": 1, "C": 1, "above": 1, "beside": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.On(t, c.forge)
			s.Repo.SetRules(c.rules)
			for _, link := range [][2]string{{"A", "main"}, {"B", "A"}, {"C", "B"}, {"above", "C"}, {"beside", "A"}} {
				s.Grow(link[0], link[1])
			}
			s.OnMain("meanwhile", "other", "work\n")
			s.Settle()
			s.Comment("C", "/harness land")
			landing(s, "C", "Landed 3 pull requests on `main`")

			landed(s, "A", "B", "C")
			require.Equal(t, []string{"README", "a1", "a2", "b1", "b2", "c1", "c2", "other"}, s.Files("main"))
			require.Equal(t, c.rewrites, rewrites(s))
			s.Shows("above", "main", "above1", "above2")
			s.Shows("beside", "main", "beside1", "beside2")
			require.NotEqual(t, forge.Pending, s.Status("above"))
			require.Len(t, s.Replies("C"), 1)
		})
	}
}

func TestLandWaitsForChecksAndApprovalsAcrossARestart(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		reviewer := s.Forge.AddUser("reviewer", standin.Writer)
		s.Chain()
		s.Repo.AllowMethods(standin.Squash)
		s.Repo.Guard("main", standin.Gate{Checks: []string{"ci"}, Approvals: 1, DismissStale: true})
		s.ReportCI("A", forge.Pending)
		s.ReportCI("B", forge.Success)
		approves(s, reviewer, "B")
		untouched := s.Repo.Head("C")

		s.Comment("B", "/harness land")
		landing(s, "B", waitsFor(s, "A", "1 check (`ci`), and for 1 approval"), s.Repo.Head("A")[:10])
		s.Says(s.Say("C", "/harness land"), "is being landed already")
		s.ReportCI("A", forge.Success)
		landing(s, "B", waitsFor(s, "A", "1 approval"))
		landed(s)

		s.Stop()
		approves(s, reviewer, "A")
		s.Start()
		landing(s, "B", waitsFor(s, "B", "1 check"), "1 approval") // what its old head had does not count
		s.Shows("B", "main", "b1", "b2")
		require.Equal(s.T, untouched, s.Repo.Head("C"))
		s.Says(s.ChainComment("C"), "This chain is being landed")

		s.Must(s.Repo.SetDraft(s.Writer, s.Pulls["B"], true))
		s.ReportCI("B", forge.Success)
		approves(s, reviewer, "B")
		landing(s, "B", waitsFor(s, "B", "someone to mark it ready, since it is a draft."))
		s.Must(s.Repo.SetDraft(s.Writer, s.Pulls["B"], false))
		landing(s, "B", "Landed 2 pull requests")
		landed(s, "A", "B")
		s.Shows("C", "main", "c1", "c2")
	})
}

func TestLandGoesThroughTheMergeQueue(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Repo.AllowMethods(standin.Squash)
		s.Repo.Guard("main", standin.Gate{Queue: true})
		queued := func(branch string) {
			s.T.Helper()
			landing(s, "C", waitsFor(s, branch, "the merge queue"))
			require.Equal(s.T, []int{s.Pulls[branch]}, s.Repo.Queue())
		}
		s.Comment("C", "/harness land")
		queued("A")
		s.Must(s.Repo.RunQueue(s.Writer))
		queued("B")
		s.Says(s.Say("A", "/harness cancel"), "Cancelled the landing of "+link(s, "C"))
		landing(s, "C", "The landing was cancelled.** `writer` asked")
		require.Empty(s.T, s.Repo.Queue())
		s.Restacked()

		s.Comment("C", "/harness land")
		queued("B")
		s.Must(s.Repo.Dequeue(s.Writer, s.Pulls["B"]))
		landing(s, "C", link(s, "B")+" left the merge queue without being merged")
		landed(s, "A")
	})
}

func TestLandActsOnlyWhileTheCommenterMayMerge(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		keeper := s.Forge.AddUser("keeper", standin.Writer)
		s.Grow("A", "main")
		s.Grow("B", "A")
		if s.Is(standin.GitLab) {
			s.Repo.Guard("main", standin.Gate{Mergers: []*standin.User{keeper}})
			s.Says(s.Say("B", "/harness land"), "Nothing was merged", "give the bot the Maintainer role")
			s.Repo.Grant(s.Forge.Bot, standin.Admin)
		}
		s.Repo.Guard("main", standin.Gate{Approvals: 1, Mergers: []*standin.User{keeper, s.Forge.Bot}})
		approves(s, keeper, "A")
		s.Says(s.Say("B", "/harness land"), "Nothing was merged", "`writer` may not merge into `main`")
		landed(s)

		s.CommentAs(keeper, "B", "/harness land")
		landing(s, "B", waitsFor(s, "B", "1 approval"))
		s.Repo.Grant(keeper, standin.Reader)
		approves(s, s.Forge.AddUser("reviewer", standin.Writer), "B")
		landing(s, "B", "The landing stopped", "`keeper` may not merge")
		landed(s, "A")
	})
}

func TestLandStopsAndRestacksTheRest(t *testing.T) {
	for name, c := range map[string]struct {
		event func(s *story.Story)
		cause string
	}{
		"a red check": {func(s *story.Story) { s.ReportCI("B", forge.Failure) }, "These checks of #2 have failed:\n\n- `ci`"},
		"a push to a later one": {func(s *story.Story) {
			s.On("C")
			s.Git("commit", "--quiet", "--amend", "--no-edit", "--date=now")
			s.Push("C")
		}, "to #3 after the order to land"},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			reviewer := heldLanding(s)
			c.event(s)
			landing(s, "C", c.cause, "comment `/harness land` again")
			approves(s, reviewer, "B")
			s.Settle()
			landed(s, "A")
			s.Restacked()
			require.Equal(t, map[string]int{"B": 1, "C": 1}, rewrites(s))
			require.Equal(t, forge.Success, s.Status("C"))
		})
	}
}

func TestLandMergesOnlyThePinnedHead(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Grow("A", "main")
		s.Forge.Inject(standin.Fault{Method: "PUT", Path: mergeRequest, Before: func() {
			_, _ = s.Repo.Commit(s.Writer, standin.Commit{Branch: "A", Message: "racing", Files: map[string]string{"racing": "work\n"}})
		}})
		s.Comment("A", "/harness land")
		landing(s, "A", "The landing stopped", "Someone pushed")
		landed(s)
	})
}

func TestLandHeedsWhatHappenedBeforeItsWebhooksCome(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.On("B")
	s.Commit("late", "late", "work\n")
	s.Forge.Hooks.Hold()
	s.Comment("C", "/harness land")
	story.NextSecond()
	s.Push("B")
	s.Forge.Hooks.Release(func(held []standin.Delivery) []standin.Delivery { return append(held[1:], held[0]) })
	s.Settle()
	s.Says(s.Replies("C")[0], "Nothing was merged", "to #2 after the order")

	s.Forge.Inject(standin.Fault{Method: "PUT", Path: mergeRequest, Before: func() {
		s.Forge.Hooks.Hold()
		_, _ = s.Repo.Comment(s.Writer, s.Pulls["B"], "/harness cancel")
	}})
	s.Comment("C", "/harness land")
	s.UntilReply("C", "The landing was cancelled")
	landed(s, "A")
}

func TestLandStopsAtAClosedPullRequestAndGoesOnOnceItIsReopened(t *testing.T) {
	s := story.OnGitHub(t)
	reviewer := heldLanding(s)
	s.Must(s.Repo.Close(s.Writer, s.Pulls["B"]))
	landing(s, "C", "#2 was closed without merging", "Reopen it")
	s.Says(s.Say("C", "/harness land"), "Nothing was merged", "#2 was closed without merging")

	s.Must(s.Repo.Reopen(s.Writer, s.Pulls["B"]))
	approves(s, reviewer, "B")
	approves(s, reviewer, "C")
	s.Comment("C", "/harness land")
	landing(s, "C", "Landed 2 pull requests")
	require.Equal(t, []string{"README", "a1", "a2", "b1", "b2", "c1", "c2"}, s.Files("main"))
}

func TestLandStopsAtAConflict(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.OnMain("meanwhile", "b2", "other work\n")
	s.Comment("C", "/harness land")
	landing(s, "C", "#2 conflicts with its new base", "`/harness resolve`")
	landed(s, "A")
	s.Says(s.ChainComment("B"), "conflicts with `main`", "`b2`")
}

func TestLandMergesOnceThoughTheReplyIsLost(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Grow("A", "main")
		s.Grow("B", "A")
		s.Repo.AllowMethods(standin.Squash)
		s.Must(s.Repo.DelayMergeability(s.Pulls["A"], 2))
		s.Forge.Inject(standin.Fault{Method: "PUT", Path: mergeRequest, LoseReply: true, Status: http.StatusBadGateway})
		s.Comment("B", "/harness land")
		landing(s, "B", "Landed 2 pull requests")
		landed(s, "A", "B")
		require.Equal(s.T, "3", s.OnForge("rev-list", "--count", "main"))
	})
}

func TestLandMergesNothingIntoADeadBranch(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Squash("A")
	story.NextSecond()
	s.Grow("B", "A")
	s.Says(s.Say("B", "/harness land"), "Nothing was merged", "whose own pull request #1 has ended")
	landed(s, "A")
}

func TestLandWaitsForARunOnThePullRequest(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(story.Task("T003", working.Action(), scripted.Write("count", "3\n")))
	s.WithSpec("")
	s.Repo.Guard("main", standin.Gate{Approvals: 1})
	s.Comment("A", "/harness land")
	landing(s, "A", waitsFor(s, "A", "1 approval"))
	s.Comment("A", "/harness run T003")
	working.Await()
	approves(s, s.Forge.AddUser("reviewer", standin.Writer), "A")
	s.UntilReply("A", waitsFor(s, "A", "a run on it to end"))
	working.Open()
	landing(s, "A", "The landing stopped", "Someone pushed")
	landed(s)
}

func TestLandTakesAStackWithItsDraftsToTheTrunk(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Planned(threePhases, "")
		s.Repo.AllowMethods(standin.Squash)
		s.Say("issue", "/harness run all --stack")
		require.Equal(s.T, []bool{false, true, true}, drafts(s, s.Opened()...))
		s.Forge.ClearLogs()
		s.Comment(story.PrintBranch, "/harness land")
		landing(s, story.PrintBranch, "Landed 3 pull requests")
		require.Equal(s.T, story.Ticked(threePhases), s.File("main", story.TasksFile)+"\n")
		require.Equal(s.T, map[string]int{story.SortBranch: 1, story.PrintBranch: 1}, rewrites(s))
	})
}

func TestTwoLandingsAtOnceHaveTheirProgressFilesMended(t *testing.T) {
	s := story.OnGitHub(t)
	s.OnMain("add the spec", story.TasksFile, story.TaskList)
	s.Repo.Guard("main", standin.Gate{Checks: []string{"ci"}})
	for _, id := range []string{"T002", "T003"} {
		s.Branch(id, "main")
		s.Commit(id, id, "done\n", story.TasksFile, strings.Replace(story.TaskList, "[ ] "+id, "[x] "+id, 1))
		s.Open(id, "main")
		s.Comment(id, "/harness land")
	}
	landing(s, "T003", waitsFor(s, "T003", "1 check"))
	s.ReportCI("T002", forge.Success)
	landing(s, "T002", "Landed")
	s.ReportCI("T003", forge.Success)
	landing(s, "T003", "Landed")
	s.Says(s.File("main", story.TasksFile), "[x] T002", "[x] T003")
}

func TestTheBotsOwnPullRequestsAreRestacked(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Branch("B", "A")
	s.Commit("b1", "b1", "b1\n")
	s.OpenAs(s.Forge.Bot, "B", "A")
	s.Squash("A")
	s.Shows("B", "main", "b1")
}
