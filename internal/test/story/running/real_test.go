package running

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// These stories hold the product against things that other people made.

func TestTheRealClaudeDoesATaskInTheSandbox(t *testing.T) {
	installed := testenv.Agent(t, "claude-agent-acp")
	testenv.Program(t, "bwrap")
	t.Parallel()
	if !scriptedtest.Isolated(t) {
		return
	}
	model := scriptedtest.NewModel(t, scriptedtest.Answer{Shell: `echo "$ANTHROPIC_API_KEY" > count`, Text: "I counted them."})
	s := story.New(t, story.AsApp)
	const key = "a-dummy-key-for-the-scripted-model"
	s.Settings.Runner.Sandbox, s.Settings.Runner.AnthropicKey, s.Settings.Runner.AnthropicURL = "bubblewrap", key, model.Endpoint("claude", key).URL
	modules, _, _ := strings.Cut(installed, "node_modules")
	node, err := filepath.EvalSymlinks(testenv.Program(t, "node"))
	require.NoError(t, err)
	s.Settings.Runner.AgentCommand, s.Settings.Runner.ToolDirs = nil, []string{modules, filepath.Dir(node)}
	s.Settings.Runner.Environ = append(s.Settings.Runner.Environ, "PRIVATE=registry-pass")
	s.Settings.Runner.InstallSecrets, s.Settings.Runner.Grants = []string{"PRIVATE"}, "github:*/*=secret:PRIVATE"
	s.WithSpec("run:\n  install: test -n \"$PRIVATE\" && touch installed\n  verify: test -f count -a -f installed\n")

	s.Says(s.Say("A", "/harness run T003"), "Done: `T003`", "Verified with", "tokens")
	s.Shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
	require.NotContains(t, s.File("A", "count"), key)
	require.NotContains(t, s.Files("A"), "installed")
	require.True(t, model.Saw("Build it of pine."))
	require.Equal(t, key, model.Requests()[0].Key)
}

// The list writes its failing tests before the code that passes them, so a check after each task would stop it.
func TestARealTestFirstListRunsToItsEnd(t *testing.T) {
	text, err := os.ReadFile(testenv.Sample(t, "tasks", "21-DOT-DEV__subtree__009-multi-pattern-extraction.md"))
	require.NoError(t, err)
	s := story.OnGitHub(t)
	s.Agent()
	s.WithSpec("run:\n  verify: '! ls failing-*'\n")
	s.Commit("a real list, with nothing done", story.TasksFile, strings.NewReplacer("- [x]", "- [ ]", "- [X]", "- [ ]").Replace(string(text)))
	s.Push("A")
	selection, err := s.Progress("A").Select("all", false)
	require.NoError(t, err)
	var rules []scripted.Rule
	total, testsFirst := 0, 0
	for _, phase := range selection.Phases {
		for i, next := range phase.Tasks {
			does := []scripted.Action{scripted.Write(filepath.Join("work", next.ID), "done\n")}
			if i == len(phase.Tasks)-1 {
				does = append(does, scripted.Run("rm -f failing-*"))
			} else if strings.Contains(strings.ToLower(next.Title), "test") {
				does, testsFirst = append(does, scripted.Write("failing-"+next.ID, "red\n")), testsFirst+1
			}
			rules, total = append(rules, story.Task(next.ID, does...)), total+1
		}
	}
	require.Greater(t, testsFirst, 5)
	s.Agent(rules...)

	s.Says(s.Say("A", "/harness run all"), fmt.Sprintf("Done: %d tasks", total))
	finished := s.Progress("A")
	for _, each := range finished.Tasks() {
		require.Equal(t, tasklist.Completed, each.Status, each.ID)
	}
	require.Len(t, story.Lines(s.OnForge("log", "--format=%s", "--grep=^Task:", "A")), total)
	require.Len(t, story.Lines(s.File("A", finished.File(spec.JournalFile))), 3*len(selection.Phases))
}
