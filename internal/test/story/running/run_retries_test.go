package running

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about work that outlives its job: it is ticked only if it is still there.

const repairing = "Find the cause and fix it"

func told(s *story.Story, promptFile string) string {
	s.T.Helper()
	told, err := os.ReadFile(promptFile)
	s.Must(err)
	return string(told)
}

func TestARepairThatTakesATaskBackDoesNotCompleteIt(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(scripted.On(repairing, scripted.Write("list", "paint\n")),
		story.Task("T002", scripted.Write("list", "paint\n")), story.Task("T003", scripted.Write("list", "paint\ncount\n")))
	s.WithSpec("run: {verify: '! grep count list'}\n")
	s.Says(s.Say("A", "/harness run phase 1"), "Blocked", "took back", "Paint it` · written", "Count the items` · unfinished")

	s.Agent(story.Task("T003", scripted.Write("tally", "3\n")))
	s.Says(s.Say("A", "/harness retry"), "Done")
	require.Subset(t, s.Files("A"), []string{"list", "tally"})
}

func TestATaskWhoseProtectedChangeNobodyAppliedIsDoneAgain(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T002", scripted.Write(".github/workflows/ci.yml", "on: push\n"), scripted.Write("paint", "red\n")), story.Task("T003", scripted.Write("count", "3\n")))
	s.WithSpec("run: {verify: 'true'}\n")
	s.Says(s.Say("A", "/harness run phase 1"), "protected path")

	prompt := filepath.Join(s.Dir, "prompt")
	s.Agent(story.Task("T002", scripted.SavePrompt(prompt), scripted.Write("Makefile", "ci:\n")))
	s.Says(s.Say("A", "/harness retry\nPut that step in the Makefile."), "Done")
	s.Says(told(s, prompt), "Put that step in the Makefile.", "left out: .github/workflows/ci.yml", "work of an earlier attempt")
	require.Subset(t, s.Files("A"), []string{"paint", "count", "Makefile"})
}

func TestARetrysInstructionsReachAnAgentThoughNoTaskIsOpen(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T003", scripted.Write("count", "3\n")))
	s.WithSpec("run: {maxSteps: 1, verify: 'test -f fixed'}\n")
	s.Says(s.Say("A", "/harness run T003"), "Blocked")
	s.Commit("mend the check", "fixed", "yes\n")
	s.Push("A")
	s.Agent(scripted.On("Use tally marks.", scripted.Write("count", "III\n")))
	s.Says(s.Say("A", "/harness retry\nUse tally marks."), "Done")
	s.Shows("A", "main", "a1", "a2", "mend the check", "T003: Count the items", "Revise the work as instructed", "Record T003 as completed")
	require.Equal(t, "III", s.File("A", "count"))
}

func TestARetryRightAfterACancelWaitsForTheWork(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(scripted.On("work of an earlier attempt", scripted.Write("rest", "done\n")), story.Task("T003", scripted.Write("half", "done\n"), working.Action()))
	s.WithSpec("")
	s.Comment("A", "/harness run T003")
	working.Await()
	s.Comment("A", "/harness cancel")
	s.Comment("A", "/harness retry")
	s.Until("the retry is answered", func() bool { return len(s.Replies("A")) == 3 })
	s.Settle()
	s.Says(s.Replies("A")[2], "Done")
	require.Subset(t, s.Files("A"), []string{"half", "rest"})
	require.Empty(t, s.WipBranches())
}
