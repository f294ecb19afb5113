package running

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestRunCommitsTheTaskWithItsProgress(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		prompt, where := filepath.Join(s.Dir, "prompt"), filepath.Join(s.Dir, "where")
		s.Agent(story.Task("T003", scripted.SavePrompt(prompt), scripted.Run("pwd > "+where), scripted.Write("count", "3\n"), scripted.Use(1200, 0.02)))
		for i := range 9 {
			s.OnMain(fmt.Sprint("history ", i))
		}
		s.WithSpec("run:\n  verify: test -f count\n")
		s.Grow("B", "A")

		id := s.CommentAs(s.Writer, "A", "/harness run T003\nUse tally marks.")
		s.Settle()

		s.Shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
		require.Equal(s.T, strings.Replace(story.TaskList, "[ ] T003", "[x] T003", 1), s.File("A", story.TasksFile)+"\n")
		s.Says(s.File("A", story.Shelf+"/.progress/operations.jsonl"), `"worktree_create"`, `"context_inject"`, `"commits":10`, `"worktree_delete"`)
		state := s.Progress("A").State()
		require.Equal(s.T, tasklist.Completed, state.Tasks[2].Status)
		require.Equal(s.T, s.OnForge("rev-parse", "A~"), state.LastCommit)
		require.Equal(s.T, s.Pulls["A"], state.PullRequests[0].Number)
		require.Empty(s.T, state.Worktrees)

		told, err := os.ReadFile(prompt)
		s.Must(err)
		s.Says(string(told), "Count the items", "A shelf holds jars.", "Build it of pine.", "Use tally marks.", "a2", "history 2")
		require.NotContains(s.T, string(told), "history 1")
		worktree, err := os.ReadFile(where)
		s.Must(err)
		require.NoDirExists(s.T, strings.TrimSpace(string(worktree)))

		require.Len(s.T, s.Replies("A"), 1)
		s.Says(s.Replies("A")[0], "Done: `T003`", "- [x] `T003 Count the items`", "Verified with `test -f count`", s.Repo.Head("A")[:10], "1,200 tokens", "$0.02")
		for _, c := range s.Repo.Comments(s.Pulls["A"]) {
			require.Equal(s.T, c.ID == id, len(c.Reactions) == 1)
		}
		if s.Is(standin.GitHub) {
			require.Equal(s.T, forge.Success, s.Repo.Checks(s.Repo.Head("A"))[0].State)
		} else {
			require.Empty(s.T, s.Repo.Pipelines(s.Repo.Head("A")), "a status would make one")
		}
		s.Shows("B", "A", "b1", "b2")
		require.Contains(s.T, s.Files("B"), "count")
	})
}

func TestRunsOfOneBranchQueueInOrder(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		first := s.Gate()
		s.Agent(append([]scripted.Rule{story.Task("T003", first.Action(), scripted.Write("T003", "done\n"))}, story.Diligent()...)...)
		s.WithSpec("")
		s.Comment("A", "/harness run t3")
		first.Await()
		s.Comment("A", "/harness run T004") // which depends on T003
		s.Comment("A", "/harness run next")
		s.Until("all are answered", func() bool { return len(s.Replies("A")) == 3 })
		s.Says(s.Replies("A")[2], "Queued: `T002`", "waits for 2 earlier runs")
		first.Open()
		s.Settle()
		require.Equal(s.T, []string{"T002", "T004", "T003"}, strings.Fields(s.OnForge("log", "--format=%(trailers:key=Task,valueonly)", "A")))
		s.Says(s.Replies("A")[0], "not verified")
	})
}

func TestEachPhaseIsVerifiedAndPublishedOnItsOwn(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Agent(append([]scripted.Rule{story.Task("T005", scripted.Write("half", "done\n"), scripted.NeedsPerson("Which printer?"))}, story.Diligent()...)...)
		s.WithSpec("run:\n  verify: test -f T002 && test -f T003\n")
		reply := s.Say("A", "/harness run all")
		s.Says(reply, "Blocked", "- [x] `T003", "- [ ] `T004", "needs a person", "Which printer?", "harness/wip/")
		require.Equal(s.T, tasklist.Completed, s.TaskStatus("A", "T003"))
		require.NotContains(s.T, s.Files("A"), "T004")

		wip := s.WipBranches()[0]
		require.Subset(s.T, s.Files(wip), []string{"T004", "half"})
		require.Equal(s.T, tasklist.Blocked, s.TaskStatus(wip, "T005"))
		s.Says(s.Say("A", "/harness status"), "3/5 tasks", "Blocked", "Which printer?")

		// A person adds to the kept work, and only the unfinished task is done again.
		s.CatchUp(wip)
		s.Commit("choose a printer", "printer", "laser\n")
		s.Push(wip)
		s.Agent(scripted.Rule{When: []string{"# Task T005:", "The laser one."}, Do: []scripted.Action{scripted.Write("T005", "done\n")}})
		s.Says(s.Say("A", "/harness retry\nThe laser one."), "Done")
		require.Subset(s.T, s.Files("A"), []string{"T004", "half", "printer", "T005"})
		s.Says(s.Say("A", "/harness status"), "5/5 tasks")
		require.Empty(s.T, s.WipBranches())
		s.Says(s.Say("A", "/harness retry"), "nothing to retry")
	})
}

func TestBranchMovesDuringARun(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		working := s.Gate()
		s.Agent(story.Task("T003", scripted.Write("count", "3\n"), working.Action()))
		s.WithSpec("run:\n  verify: ls >> " + filepath.Join(s.Dir, "verified") + "\n")
		s.Comment("A", "/harness run T003")
		working.Await()
		s.Commit("meanwhile", "meanwhile", "a person's work\n")
		s.Push("A")
		working.Open()
		s.Settle()
		s.Shows("A", "main", "a1", "a2", "meanwhile", "T003: Count the items", "Record T003 as completed")
		verified, err := os.ReadFile(filepath.Join(s.Dir, "verified"))
		s.Must(err)
		require.Equal(s.T, 2, strings.Count(string(verified), "count"))
		require.Equal(s.T, 1, strings.Count(string(verified), "meanwhile"))
	})
}

func TestPullRequestIsMergedDuringARun(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(story.Task("T003", scripted.Write("count", "3\n"), working.Action()))
	s.WithSpec("")
	before := s.Repo.Head("A")
	s.Comment("A", "/harness run T003")
	working.Await()
	s.Merge("A", standin.Squash)
	working.Open()
	s.Settle()
	require.Equal(t, before, s.Repo.Head("A"))
	s.Says(s.Replies("A")[0], "is merged, so the bot adds no commit", s.WipBranches()[0])
}

func TestCancelKeepsTheWork(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		working := s.Gate()
		s.Agent(story.Task("T003", scripted.Write("half", "done\n"), working.Action()))
		s.WithSpec("")
		s.Says(s.Say("A", "/harness cancel"), "No run is under way")
		s.Comment("A", "/harness run T003")
		s.Comment("A", "/harness run T002")
		working.Await()
		s.Comment("A", "/harness cancel")
		s.Settle()
		s.Shows("A", "main", "a1", "a2")
		s.Says(s.Replies("A")[1], "Cancelled: `T003`", s.WipBranches()[0])
		s.Says(s.Replies("A")[2], "Cancelled: `T002`")
		require.Contains(s.T, s.Files(s.WipBranches()[0]), "half")
		if s.Is(standin.GitLab) {
			require.Empty(s.T, s.Repo.Statuses(s.Repo.Head("A")))
		}
	})
}

func TestARunsPushWhoseReplyIsLostHappensOnce(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("run:\n  verify: 'true'\n")
	s.Forge.Inject(standin.Fault{Path: "/git-receive-pack$", LoseReply: true, Status: 502})
	s.Says(s.Say("A", "/harness run T003"), "Done")
	s.Shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
}

func TestARunSurvivesARestart(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(story.Task("T003", working.Action(), scripted.Write("count", "3\n")))
	s.WithSpec("")
	s.Comment("A", "/harness run T003")
	working.Await()
	s.Stop()
	working.Open()
	s.Settle()
	require.Len(t, s.Replies("A"), 1)
	s.Shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
}

func TestARunsCommitsAreSigned(t *testing.T) {
	s := story.OnGitHub(t)
	s.GiveSigningKey()
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Repo.SetRules(standin.Rules{Signed: []string{"A"}})
	s.Says(s.Say("A", "/harness run T003"), "Done")
}
