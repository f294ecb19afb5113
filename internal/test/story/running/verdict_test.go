package running

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const (
	changedTests = "verified only with changed tests"
	runsTests    = "run:\n  verify: for t in tests/*; do sh -e $t; done\n"
	testsFirst   = `# Tasks

## Phase 1: Tests first, which MUST FAIL before any implementation

- [ ] T001 Write a test of the greeting

## Phase 2: Half

- [ ] T002 Say hello

## Phase 3: Whole

- [ ] T003 Say it to the world

## Phase 4: Polish

- [ ] T004 Describe it
`
)

var saysBye = []scripted.Action{scripted.Write("app", "bye\n"), scripted.Write("tests/app", "grep bye app\n")}

func withTests(s *story.Story) {
	s.OnMain("add the app", "app", "hello\n", "tests/app", "grep hello app\n")
}

func declaring(reason string, work ...scripted.Action) []scripted.Action {
	return append(work[:len(work):len(work)], scripted.Leave("tests.json", `{"changed": "`+reason+`"}`))
}

func TestAPullRequestSaysThatItsTestsWereChangedForAsLongAsTheyAre(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Agent(story.Task("T002", saysBye...), story.Task("T003", scripted.Write("count", "3\n")))
		withTests(s)
		s.WithSpec(runsTests)
		s.Must(s.Repo.SetBody(s.Writer, s.Pulls["A"], "My own words."))
		s.Says(s.Say("A", "/harness run T002"), "Blocked", "passes only with its changes to `tests/app`")
		require.NotEqual(s.T, tasklist.Completed, s.TaskStatus("A", "T002"))

		s.Agent(scripted.On("passes the check only with", declaring("It says bye now, @all. Fixes #1")...), story.Task("T003", scripted.Write("count", "3\n")))
		s.Says(s.Say("A", "/harness retry"), "Done", changedTests, "`tests/app`", "`It says bye now, @all. Fixes #1`", "The new tests fail on the old code")
		s.Says(s.Say("A", "/harness run T003"), "Verified with")
		s.Says(s.Pull("A").Body, changedTests, "It says bye now", "\n\nMy own words.")
		require.NotContains(s.T, s.Pull("A").Body, "Fixes #1")

		s.CatchUp("A")
		s.Commit("back to hello", "app", "hello\n", "tests/app", "grep hello app\n")
		s.Push("A")
		s.Settle()
		require.Equal(s.T, "My own words.", s.Pull("A").Body)
	})
}

func TestTheNoteOnChangedTestsFollowsAMergeIntoTheParent(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T002", declaring("It says bye now.", saysBye...)...))
	withTests(s)
	s.WithSpec(runsTests)
	s.Says(s.Say("A", "/harness run T002 --stack"), changedTests)
	opened := s.Opened()[0]
	require.Equal(t, 1, strings.Count(s.Pull(opened).Body, changedTests))
	require.NotContains(t, s.Pull(opened).Body, "Verified with")
	require.NotContains(t, s.Pull("A").Body, changedTests)

	s.Merge(opened, standin.Squash)
	s.Settle()
	require.Contains(t, s.Pull("A").Body, changedTests)
}

func writesTestsFirst() []scripted.Rule {
	return []scripted.Rule{
		scripted.On("Find the cause and fix it."),
		story.Task("T001", scripted.Write("tests/greeting", "grep 'hello world' greeting\n")),
		story.Task("T002", scripted.Write("greeting", "hello\n")),
		story.Task("T003", scripted.Write("greeting", "hello world\n")),
	}
}

func TestTestsThatMustFailAreJoinedToThePhasesThatMakeThemPass(t *testing.T) {
	s := story.OnGitHub(t)
	withTests(s)
	s.Planned(testsFirst, runsTests, writesTestsFirst()...)
	s.Says(s.Say("issue", "/harness run all --stack"), "Done: 4 tasks in 2 pull requests", "joined to the tests before it", "The new tests fail on the old code")
	opened := s.Opened()
	s.Shows(opened[0], "main", "T001: Write a test of the greeting", "T002: Say hello", "T003: Say it to the world", "Record T001, T002, T003 as completed")
	s.Shows(opened[1], opened[0], "T004: Describe it", "Record T004 as completed")
}

func TestTestsThatMustFailAndWereAskedForAloneWaitForARetry(t *testing.T) {
	s := story.OnGitHub(t)
	withTests(s)
	s.Planned(strings.Replace(testsFirst, "## Phase 3: Whole\n\n", "", 1), runsTests, writesTestsFirst()...)
	s.Grow("A", "main")
	s.Says(s.Say("A", "/harness run phase 1"), "Blocked", "meant to fail until later tasks are done")
	s.Says(s.Say("A", "/harness retry"), "Done: `T001`, `T002`, `T003`", "verified together with the tasks after them")
	require.NotEqual(t, tasklist.Completed, s.TaskStatus("A", "T004"))
}

func TestARestartCostsOnlyTheTaskThatWasUnderWay(t *testing.T) {
	s := story.OnGitHub(t)
	working, begun := s.Gate(), filepath.Join(s.Dir, "begun")
	s.Agent(story.Task("T002", scripted.Run("echo T002 >> "+begun), scripted.Write("paint", "red\n")),
		story.Task("T003", working.Action(), scripted.Run("cp paint count")))
	s.WithSpec("run:\n  verify: test -f count\n")
	s.Comment("A", "/harness run phase 1")
	working.Await()
	s.Stop()
	working.Open()
	s.Settle()
	require.Equal(t, "T002\n", s.Read(begun))
	s.Shows("A", "main", "a1", "a2", "T002: Paint it", "T003: Count the items", "Record T002, T003 as completed")
}

func TestARetrysInstructionsReachTheTasksThatWereFinished(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T002", scripted.Write("red", "paint\n")), story.Task("T003", scripted.Write("count", "1\n"), scripted.NeedsPerson("How many?")))
	s.WithSpec("run:\n  verify: test -f count\n")
	s.Says(s.Say("A", "/harness run phase 1"), "How many?")

	s.Agent(story.Task("T003", scripted.Write("count", "3\n")),
		scripted.Rule{When: []string{"# Revise the work", "paint it blue"}, Do: []scripted.Action{scripted.Run("mv red blue")}})
	s.Says(s.Say("A", "/harness retry\nThree. And paint it blue."), "Done")
	s.Shows("A", "main", "a1", "a2", "T002: Paint it", "T003: Count the items", "Revise the work as instructed", "Record T002, T003 as completed")
	require.Contains(t, s.Files("A"), "blue")
	require.NotContains(t, s.Files("A"), "red")
	require.Equal(t, "3", s.File("A", "count"))
}

func TestAFileWhoseFilterIsNamedLaterReachesNoBranchOrPage(t *testing.T) {
	const text = "correct-horse-battery"
	s := story.OnGitHub(t)
	s.Agent(story.Task("T002", scripted.Run("mkdir secrets; echo "+text+" | tee secrets/db.env"), scripted.Write("paint", "red\n")),
		story.Task("T003", scripted.Write(".gitattributes", "secrets/** filter=git-crypt\n")))
	s.Settings.PublicURL = "https://bot.example"
	s.Repo.SetVisibility(standin.Private)
	s.WithSpec("")
	reply := s.Say("A", "/harness run phase 1")
	s.Says(reply, "Blocked", "secrets/db.env (filter=git-crypt)")
	require.Contains(t, s.Files(s.WipBranches()[0]), "paint")
	require.NotContains(t, s.OnForge("log", "--all", "--patch")+reply, text)

	logs, err := filepath.Glob(filepath.Join(s.Settings.DataDir, "runner", "logs", "*"))
	s.Must(err)
	require.Len(t, logs, 1)
	require.NotContains(t, s.Read(logs[0]), text)
	page := regexp.MustCompile(`/runs/\w+`).FindString(reply)
	require.Contains(t, s.Visitor().Get(page).Text(), "secrets/db.env")
	for _, part := range []string{"", "/log", "/recording"} {
		require.NotContains(t, s.Visitor().Get(page+part).Text(), text)
	}
}

func TestTheCheckRunsWithTheProgressFilesThatArePushed(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(scripted.Always(scripted.Write("paint", "red\n")))
	s.WithSpec("run:\n  verify: test ! -e " + story.JournalFile + "\n")
	s.Says(s.Say("A", "/harness run T002"), "Blocked", "failed its check")
	require.Equal(t, []string{"a1", "a2"}, story.Lines(s.OnForge("log", "--reverse", "--format=%s", "main..A")))
}
