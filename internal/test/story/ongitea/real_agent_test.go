package ongitea

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// realClaude names the story whose server gets withRealClaude.
const realClaude = "claude"

// The sandbox gives claude an empty environment, a fresh home and a network in which only the scripted model answers.
func realClaudeIsVerifiedOnGitea(s *giteaStory) {
	const tasks = "specs/001-shelf/tasks.md"
	s.Checkout.Commit("tests/count", "test -f a1\n")
	s.Checkout.Commit(config.RepoFile, "version: 1\nrun:\n  verify: sh -e tests/count\n")
	s.Checkout.Commit(tasks, "# Tasks\n\n- [ ] T003 Count the items\n")
	s.Git("push", "origin", "main")
	s.chain()

	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness run T003")
	s.says("A", "reply", "Done", "Verified with `sh -e tests/count`", "also passes with the old tests", "The new tests fail on the old code")
	s.shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
	s.Git("switch", "--quiet", "--detach", "origin/A")
	out, err := s.Run("sh", "-e", "tests/count")
	require.NoError(s.t, err, out)
}

func withRealClaude(t *testing.T, settings *config.Runner) {
	const key = "a-dummy-key-for-the-scripted-model"
	modules, _, _ := strings.Cut(testenv.Agent(t, "claude-agent-acp"), "node_modules")
	testenv.Program(t, "bwrap")
	node, err := filepath.EvalSymlinks(testenv.Program(t, "node"))
	require.NoError(t, err)
	model := scriptedtest.NewModel(t, scriptedtest.Answer{Shell: "echo 3 > count; echo 'grep 3 count' >> tests/count", Text: "I counted them."})
	settings.Sandbox, settings.AllowedHosts, settings.AgentCommand = "bubblewrap", []string{"none"}, nil
	settings.AnthropicKey, settings.AnthropicURL, settings.ToolDirs = key, model.Endpoint("claude", key).URL, []string{modules, filepath.Dir(node)}
}
