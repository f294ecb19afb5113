package stacking

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const threePhases = `# Tasks

## Phase 1: Setup

- [ ] T001 Make the shelf
- [-] T002 Paint it

## Phase 2: Extras

- [-] T003 Gild it

## Phase 3: Sort

- [ ] T004 [US1] Sort the items (depends on T001)
- [ ] T005 [US1] Tell @writer that this closes #1

## Phase 4: Print

- [ ] T006 [US2] Print them
`

func drafts(s *story.Story, branches ...string) (drafts []bool) {
	for _, branch := range branches {
		drafts = append(drafts, s.Pull(branch).Draft)
	}
	return drafts
}

func link(s *story.Story, branch string) string {
	if s.Is(standin.GitLab) {
		return fmt.Sprint("!", s.Pulls[branch])
	}
	return fmt.Sprint("#", s.Pulls[branch])
}

func TestAStackHasAPullRequestForEachPhase(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const own, first, second, third = "001-shelf", "001-shelf--phase-1-setup", "001-shelf--phase-3-sort", "001-shelf--phase-4-print"
		s.Planned(threePhases, "run:\n  verify: test -f T001\n")
		s.Grow(own, "main")

		reply := s.Say(own, "/harness run all --stack")

		require.Equal(s.T, []string{first, second, third}, s.Opened())
		s.Shows(own, "main", own+"1", own+"2")
		s.Shows(first, own, "T001: Make the shelf", "Record T001 as completed")
		s.Shows(third, second, "T006: Print them", "Record T006 as completed")
		require.Equal(s.T, story.Ticked(threePhases), s.File(third, story.TasksFile)+"\n")
		require.Equal(s.T, []bool{false, true, true}, drafts(s, first, second, third))
		s.Says(reply, "Done: 4 tasks in 3 pull requests", link(s, third)+" `Phase 4: Print`", "4,000 tokens", "/harness land")
		s.Says(s.Pull(second).Title, "001-shelf: Phase 3: Sort")
		s.Says(s.Pull(second).Body, "Depends on "+link(s, first), "[x] `T005 Tell @\u2060writer that this closes #\u20601`", "Verified with `test -f T001`.", "Asked for in "+link(s, own))
		require.NotContains(s.T, s.Pull(first).Body, "Depends on")
		for kind, want := range map[string]int{"pr_chain_init": 1, "branch_create": 3, "pr_create": 3} {
			require.Equal(s.T, want, strings.Count(s.File(third, story.JournalFile), `"`+kind+`"`), kind)
		}
		recorded := s.Progress(third).State().PullRequests
		require.Len(s.T, recorded, 4)
		for i, branch := range []string{own, first, second} {
			require.Equal(s.T, []int{s.Pulls[branch]}, recorded[i+1].DependsOn)
		}

		s.Says(s.Say(own, "/harness run all --stack"), "Nothing was started", link(s, third))

		s.Must(s.Repo.SetBody(s.Writer, s.Pulls[second], s.Pull(second).Body+"\r\n\r\nA reviewer's note."))
		s.Squash(own)
		require.Equal(s.T, []bool{true, true}, drafts(s, second, third))
		s.Squash(first)
		require.Equal(s.T, "main", s.Pull(second).Base)
		require.Equal(s.T, []bool{false, true}, drafts(s, second, third))
		require.NotContains(s.T, s.Pull(second).Body, "Depends on")
		s.Says(s.Pull(second).Body, "A reviewer's note.")
		s.Say(second, "/harness sync")
		s.Says(s.File(third, story.JournalFile), `"pr_update_base"`)
		require.Len(s.T, s.Opened(), 3)
	})
}

func TestAnIssueStartsFromTheDefaultBranch(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		prompt := filepath.Join(s.Dir, "prompt")
		s.Planned(threePhases, "", story.Task("T001", scripted.SavePrompt(prompt), scripted.Write("T001", "done\n")))
		trunk := s.Repo.Head("main")
		s.Says(s.SayAs(s.Forge.AddUser("reader", standin.Reader), "issue", "/harness run T001"), "write access")

		reply := s.Say("issue", "/harness run T001 --spec 001")

		const branch = "001-shelf/t001-make-the-shelf"
		require.Equal(s.T, []string{branch}, s.Opened())
		s.Shows(branch, "main", "T001: Make the shelf", "Record T001 as completed")
		require.False(s.T, s.Pull(branch).Draft)
		require.Equal(s.T, trunk, s.Repo.Head("main"))
		s.Says(reply, "Done: `T001`", link(s, branch))
		s.Says(s.Pull(branch).Body, "Related to #1.", "not verified")
		s.Says(s.Read(prompt), "It must fit under the stairs.")
		s.Says(s.Say("issue", "/harness run T001 --spec 001"), "Nothing was started")
		s.Issues["other"] = s.Repo.OpenIssue(s.Writer, "The same again", "")
		s.Says(s.Say("other", "/harness run all --stack"), "Nothing was started", "`T001`: in "+link(s, branch), "`--force`")
		s.Says(s.Say("issue", "/harness fix"), "works on a pull request")
		s.Says(s.Say("issue", "/harness status"), "001-shelf")

		s.Says(s.Say("issue", "/harness run all"), "Done")
		const rest = "001-shelf/t004-to-t006"
		require.Equal(s.T, []string{branch, rest}, s.Opened())
		require.Equal(s.T, branch, s.Pull(rest).Base)
		require.Equal(s.T, story.Ticked(threePhases), s.File(rest, story.TasksFile)+"\n")
		s.Says(s.Pull(rest).Body, "`T004 ", "`T006 ")
	})
}

func TestAStackByTaskSurvivesLostReplies(t *testing.T) {
	s := story.OnGitHub(t)
	s.Planned(threePhases, "")
	s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/git-receive-pack$", LoseReply: true, Status: 502, Times: 2})
	s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/pulls$", LoseReply: true, Status: 502, Skip: 1})

	s.Says(s.Say("issue", "/harness run T001 T005 --stack=task"), "Done: 2 tasks in 2 pull requests")

	branches := s.Opened()
	require.Equal(t, []string{"001-shelf/t001-make-the-shelf", "001-shelf/t005-tell-writer-that-this-closes-1"}, branches)
	s.Shows(branches[0], "main", "T001: Make the shelf", "Record T001 as completed")
	require.Equal(t, 2, strings.Count(s.File(branches[1], story.JournalFile), `"pr_create"`))
	require.NotRegexp(t, `@writer|#1`, s.Pull(branches[1]).Title)
}

func TestAStackGoesOnAfterAKillWhileItOpensAPullRequest(t *testing.T) {
	s := story.OnGitHub(t)
	s.MostlyDiligent()
	server, _ := s.Serve()
	s.Planned(threePhases, "")
	killed := make(chan error, 1)
	s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/pulls$", Skip: 1, Before: func() { killed <- server.Process.Kill() }})
	s.Comment("issue", "/harness run all --stack")
	s.Until("the server is killed", func() bool { return len(killed) > 0 })
	server.ExitCode()

	s.Serve()
	s.UntilReply("issue", "Done: 4 tasks in 3 pull requests")
	require.Equal(t, []string{story.SetupBranch, story.SortBranch, story.PrintBranch}, s.Opened())
	require.Equal(t, 3, strings.Count(s.File(story.PrintBranch, story.JournalFile), `"pr_create"`))
	require.Len(t, s.Replies("issue"), 1)
}

func TestAPullRequestThatWasGivenUpBeforeTheBotKnewOfItIsNotOpenedAgain(t *testing.T) {
	s := story.OnGitHub(t)
	s.Planned(threePhases, "")
	s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/pulls$", LoseReply: true, Status: 502})
	lift := s.Forge.Inject(standin.Fault{Method: http.MethodGet, Path: `/pulls\?.*head=`, Status: 503, Times: -1})
	s.Comment("issue", "/harness run T001")
	s.Until("it is opened", func() bool { return len(s.Opened()) > 0 })
	s.Stop()
	branch := s.Opened()[0]
	s.Must(s.Repo.Close(s.Writer, s.Pulls[branch]))
	s.Must(s.Repo.DeleteBranch(s.Writer, branch))
	lift()
	s.Settle()

	require.Equal(t, []string{branch}, s.Opened())
	require.Empty(t, s.Repo.Head(branch))
	s.Says(s.Replies("issue")[0], "Blocked", link(s, branch)+" is closed", "reopen it")
}

func TestAStackStopsWithItsCauseAndGoesOn(t *testing.T) {
	s := story.OnGitHub(t)
	s.Planned(threePhases, "run:\n  maxTokens: 5000\n", story.Task("T005", scripted.NeedsPerson("Tell them what?")))
	s.Says(s.Say("issue", "/harness run all --stack"), "Blocked: 1 of 3 pull requests opened", "Tell them what?", "`Phase 4: Print` · not begun", "harness/wip/", "/harness retry")
	require.Equal(t, []string{story.SetupBranch}, s.Opened())
	finished := s.Repo.Head(story.SetupBranch)

	s.MostlyDiligent(story.Task("T005", scripted.Use(6000, 1), scripted.Hang()))
	s.Says(s.Say("issue", "/harness retry"), "Blocked", "5,000 tokens, `run.maxTokens`", "/harness retry", "whole of `run.maxTokens` again")

	s.MostlyDiligent()
	s.Branch(story.PrintBranch, "main")
	s.Push(story.PrintBranch)
	s.Says(s.Say("issue", "/harness retry"), "Blocked: 1 of 2", "`"+story.PrintBranch+"` is taken", "rename or delete")
	require.Equal(t, s.Repo.Head("main"), s.Repo.Head(story.PrintBranch))

	s.Must(s.Repo.DeleteBranch(s.Writer, story.PrintBranch))
	s.Says(s.Say("issue", "/harness retry"), "Done")
	require.Equal(t, []string{story.SetupBranch, story.SortBranch, story.PrintBranch}, s.Opened())
	require.Equal(t, finished, s.Repo.Head(story.SetupBranch))
	require.Equal(t, []bool{false, true, true}, drafts(s, s.Opened()...))
	require.Equal(t, story.Ticked(threePhases), s.File(story.PrintBranch, story.TasksFile)+"\n")
	require.Equal(t, tasklist.Completed, s.TaskStatus(story.PrintBranch, "T005"))
	require.Empty(t, s.WipBranches())
	s.Says(s.Say("issue", "/harness retry"), "nothing to retry")
}

func TestAStackThatCannotBeginSaysWhy(t *testing.T) {
	s := story.OnGitHub(t)
	s.Planned(strings.Replace(threePhases, "Make the shelf", "Make the shelf (depends on T004)", 1), "")
	s.Says(s.Say("issue", "/harness run all --stack"), "cycle: T001 → T004 → T001", "Remove one")
	s.Says(s.Say("issue", "/harness run all --stack=story"), "by `phase` or by `task`")
	s.Says(s.Say("issue", "/harness run phase 2 --stack"), "T003")
	require.Empty(t, s.Forge.Pushes())

	s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/pulls$", Status: 403, Body: `{"message":"Resource not accessible by integration"}`})
	s.Says(s.Say("issue", "/harness run T006 --stack"), "refused to open the pull request", "harness/wip/")
	require.Empty(t, s.Repo.Head(story.PrintBranch))
	s.Says(s.Say("issue", "/harness retry"), "Done")
	require.Equal(t, []string{story.PrintBranch}, s.Opened())
}

func TestTheChainChangesUnderAStack(t *testing.T) {
	begin := func(t *testing.T, meanwhile func(s *story.Story)) *story.Story {
		s := story.OnGitHub(t)
		working := s.Gate()
		s.Planned(threePhases, "run:\n  verify: test -f T001\n", story.Task("T006", scripted.Write("T006", "done\n"), working.Action()))
		s.Comment("issue", "/harness run all --stack")
		working.Await()
		require.Equal(t, []string{story.SetupBranch, story.SortBranch}, s.Opened())
		meanwhile(s)
		working.Open()
		s.Settle()
		return s
	}
	t.Run("its middle is closed", func(t *testing.T) {
		s := begin(t, func(s *story.Story) { s.Must(s.Repo.Close(s.Writer, s.Pulls[story.SortBranch])) })
		s.Says(s.Replies("issue")[0], "Blocked: 2 of 3", link(s, story.SortBranch)+" was closed without being merged", "Reopen it", "harness/wip/")
		s.Must(s.Repo.Reopen(s.Writer, s.Pulls[story.SortBranch]))
		s.Says(s.Say("issue", "/harness retry"), "Done")
		require.Len(t, s.Opened(), 3)
		s.Shows(story.PrintBranch, story.SortBranch, "T006: Print them", "Record T006 as completed")

		s.Must(s.Repo.Close(s.Writer, s.Pulls[story.SortBranch]))
		s.Must(s.Repo.Retarget(s.Writer, s.Pulls[story.PrintBranch], story.SetupBranch))
		s.Settle()
		require.True(t, s.Pull(story.PrintBranch).Draft)
		require.Equal(t, 1, strings.Count(s.Pull(story.PrintBranch).Body, "Depends on"))
		s.Says(s.Pull(story.PrintBranch).Body, "Depends on "+link(s, story.SetupBranch))

		s.Must(s.Repo.Close(s.Writer, s.Pulls[story.SetupBranch]))
		s.Must(s.Repo.Retarget(s.Writer, s.Pulls[story.PrintBranch], "main"))
		s.Settle()
		require.False(t, s.Pull(story.PrintBranch).Draft)
		require.NotContains(t, s.Pull(story.PrintBranch).Body, "Depends on")
	})
	t.Run("its bottom is merged", func(t *testing.T) {
		s := begin(t, func(s *story.Story) {
			s.Merge(story.SetupBranch, standin.Squash)
			s.Until("the next is ready", func() bool { return !s.Pull(story.SortBranch).Draft })
		})
		require.Len(t, s.Opened(), 3)
		s.Shows(story.PrintBranch, story.SortBranch, "T006: Print them", "Record T006 as completed")
		require.Equal(t, []bool{false, true}, drafts(s, story.SortBranch, story.PrintBranch))
	})
	t.Run("it is cancelled", func(t *testing.T) {
		s := begin(t, func(s *story.Story) {
			s.Comment("issue", "/harness cancel")
			s.UntilReply("issue", "Cancelled: 2 of 3")
		})
		require.Len(t, s.Opened(), 2)
	})
}

func TestARunFromAnIssueIsCancelledOnThePullRequestThatItStillWorksOn(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Planned(threePhases, "", story.Task("T004", working.Action()))
	s.Comment("issue", "/harness run all")
	working.Await()
	branch := s.Opened()[0]
	s.Comment(branch, "/harness land")
	s.UntilReply(branch, "comment `/harness cancel` there")
	s.Comment(branch, "/harness cancel")
	s.UntilReply("issue", "Cancelled")
}

func TestStoriesRunSideBySide(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const list, polish = threePhases + "\n## Phase 5: Polish\n\n- [ ] T007 Dust it\n", "001-shelf/phase-5-polish"
		sorting, printing := s.Gate(), s.Gate()
		s.Planned(list, "", story.Task("T004", sorting.Action(), scripted.Write("T004", "done\n")), story.Task("T006", printing.Action(), scripted.Write("T006", "done\n")))
		s.Comment("issue", "/harness run all --stack --parallel")
		sorting.Await()
		printing.Await()
		sorting.Open()
		printing.Open()
		s.Settle()

		require.ElementsMatch(s.T, []string{story.SetupBranch, story.SortBranch, story.PrintBranch}, s.Opened())
		require.Equal(s.T, story.SetupBranch, s.Pull(story.SortBranch).Base)
		s.Shows(story.PrintBranch, story.SetupBranch, "T006: Print them", "Record T006 as completed")
		s.Says(s.Replies("issue")[0], "Waiting: 3 of 4", "`Phase 5: Polish` · begins when")

		for _, branch := range []string{story.SetupBranch, story.PrintBranch, story.SortBranch} {
			require.False(s.T, s.Pull(branch).Draft)
			s.Squash(branch)
		}
		require.Len(s.T, s.Opened(), 4)
		s.Shows(polish, "main", "T007: Dust it", "Record T007 as completed")
		require.False(s.T, s.Pull(polish).Draft)
		require.Equal(s.T, story.Ticked(list), s.File(polish, story.TasksFile)+"\n")
		require.Equal(s.T, 4, strings.Count(s.File(polish, story.JournalFile), `"pr_create"`))
		require.Len(s.T, s.Progress(polish).State().PullRequests, 4)
		s.Says(s.Replies("issue")[0], "Done: 5 tasks in 4 pull requests")
	})
}

func TestSiblingsAreMergedIntoTheirOpenParent(t *testing.T) {
	s := story.OnGitHub(t)
	const list, polish = threePhases + "\n## Polish\n\n- [ ] T007 Dust it\n", "001-shelf/polish"
	s.Planned(list, "", story.Task("T004", scripted.NeedsPerson("Which order?")))
	s.Says(s.Say("issue", "/harness run all --parallel"), "Blocked: 2 of 4", "`Polish` · not begun")
	require.Equal(t, []string{story.SetupBranch, story.PrintBranch}, s.Opened())

	s.MostlyDiligent()
	s.Says(s.Say("issue", "/harness retry"), "Waiting: 1 of 2")
	for _, branch := range s.Opened()[1:] {
		s.Must(s.Repo.SetDraft(s.Writer, s.Pulls[branch], false))
		s.Squash(branch)
	}
	require.Len(t, s.Opened(), 4)
	s.Shows(polish, story.SetupBranch, "T007: Dust it", "Record T007 as completed")
	require.True(t, s.Pull(polish).Draft)
	require.Equal(t, story.Ticked(list), s.File(polish, story.TasksFile)+"\n")
}

func TestSiblingsAreLandedWhileTheLastPhaseWaitsForThem(t *testing.T) {
	s := story.OnGitHub(t)
	const list = "## Sort\n- [ ] T001 [US1] Sort\n## Print\n- [ ] T002 [US2] Print\n## Polish\n- [ ] T003 Dust\n"
	s.Planned(list, "")
	s.Repo.SetRules(standin.Rules{Methods: []standin.Method{standin.Squash}, AutoDelete: true})
	s.Grow("A", "main")
	s.Says(s.Say("A", "/harness run all --parallel"), "Waiting: 2 of 3")
	for i := range 3 {
		top := s.Opened()[i]
		s.Comment(top, "/harness land")
		s.UntilReply(top, "Landed")
		s.Settle()
	}
	require.Equal(t, story.Ticked(list), s.File("main", story.TasksFile)+"\n")
}
