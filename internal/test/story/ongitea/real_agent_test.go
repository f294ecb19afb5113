package ongitea

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// realClaude ends the name of each story whose server gets withRealClaude.
const realClaude = "claude"

// steer is the only thing that gets the model past its first answer, so claude must take it in the middle of a turn.
const steer = "There are three."

// The sandbox gives claude an empty environment, a fresh home and a network in which only the scripted model answers.
func realClaudeIsVerifiedOnGitea(s *giteaStory) {
	const tasks = "specs/001-shelf/tasks.md"
	s.Checkout.Commit("tests/count", "test -f a1\n")
	s.Checkout.Commit(config.RepoFile, "version: 1\nrun:\n  verify: sh -e tests/count\n")
	s.Checkout.Commit(tasks, "# Tasks\n\n- [ ] T003 Count the items\n")
	s.Git("push", "origin", "main")
	s.chain()

	asked := s.Comment(s.gitea.Writer, s.pulls["A"], "/harness run T003")
	s.awaitModel()
	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness steer "+steer)
	s.says("A", fmt.Sprintf("reply-%d-%d ", s.pulls["A"], asked), "Done", "given to the agent", "Verified with `sh -e tests/count`", "also passes with the old tests", "The new tests fail on the old code")
	s.shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
	s.Git("switch", "--quiet", "--detach", "origin/A")
	out, err := s.Run("sh", "-e", "tests/count")
	require.NoError(s.t, err, out)
}

func countingModel(prompt string) (answer scriptedtest.Answer, known bool) {
	return scriptedtest.Answer{Shell: "echo 3 > count; echo 'grep 3 count' >> tests/count", Text: "I counted them."},
		!strings.Contains(prompt, "# Task T003") || strings.Contains(prompt, steer)
}

func (s *giteaStory) awaitModel() {
	select {
	case <-s.modelThinks:
	case <-time.After(story.Patience):
		s.t.Fatal("claude did not ask its model")
	}
}

// withRealClaude gives claude a model that thinks for ever over a prompt to which it knows no answer.
func withRealClaude(t *testing.T, settings *config.Runner, answerTo func(prompt string) (scriptedtest.Answer, bool)) (modelThinks <-chan struct{}) {
	const key = "a-dummy-key-for-the-scripted-model"
	modules, _, _ := strings.Cut(testenv.Agent(t, "claude-agent-acp"), "node_modules")
	testenv.Program(t, "bwrap")
	node, err := filepath.EvalSymlinks(testenv.Program(t, "node"))
	require.NoError(t, err)
	thinks, over := make(chan struct{}), t.Context().Done()
	think := sync.OnceFunc(func() { close(thinks) })
	model := scriptedtest.NewModelFunc(t, func(prompt string) scriptedtest.Answer {
		answer, known := answerTo(prompt)
		if !known {
			think()
			<-over
		}
		return answer
	})
	settings.Sandbox, settings.AllowedHosts, settings.AgentCommand = "bubblewrap", []string{"none"}, nil
	settings.AnthropicKey, settings.AnthropicURL, settings.ToolDirs = key, model.Endpoint("claude", key).URL, []string{modules, filepath.Dir(node)}
	return thinks
}
