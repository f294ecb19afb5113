package agent_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
)

// awaitGo keeps an agent busy until the file "go" exists.
var awaitGo = scripted.Run("until [ -e go ]; do sleep 0.02; done")

func TestNarratorTellsWhatTheAgentDoes(t *testing.T) {
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "planted")
	narrator := agent.Program{Command: scriptedtest.Command(t, scripted.Rule{
		When: []string{"first person", "The test is slow.", "until [ -e go ]"},
		Do:   []scripted.Action{scripted.Write(elsewhere, "x"), scripted.Use(5, 0), scripted.Say(" I am\nwaiting. ")},
	})}
	worker := doing(t, scripted.Use(100, 0), scripted.Think("The test is slow."), awaitGo, scripted.Write("later", ""))
	var seen events

	result, err := agent.Narrate(worker, narrator, time.Hour).Run(t.Context(), agent.Request{Dir: dir, Stall: patience, OnEvent: func(event agent.Event) {
		seen.add(event)
		if _, ok := event.(agent.Narration); ok {
			assert.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o644))
		}
	}})

	require.NoError(t, err)
	require.Len(t, only[agent.Narration](seen), 1)
	assert.Equal(t, "I am waiting.", only[agent.Narration](seen)[0].Text)
	assert.EqualValues(t, 5, only[agent.Narration](seen)[0].Usage.Tokens)
	assert.EqualValues(t, 100, result.Usage.Tokens)
	assert.NoFileExists(t, elsewhere)
}

func TestBadNarratorNeitherFailsNorDelaysTheRun(t *testing.T) {
	released := make(chan struct{})
	defer close(released)
	for name, misbehave := range map[string]func(){
		"fails":  func() {},
		"panics": func() { panic("a bug") },
		"hangs":  func() { <-released },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			asked := sync.OnceFunc(func() { assert.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o644)) })
			narrator := agent.Func(func(context.Context, agent.Request) (agent.Result, error) {
				asked()
				misbehave()
				return agent.Result{Text: "half"}, errors.New("no key")
			})
			var seen events

			result, err := agent.Narrate(doing(t, awaitGo, scripted.Say("Done.")), narrator, 0).
				Run(t.Context(), agent.Request{Dir: dir, Stall: patience, OnEvent: seen.add})

			require.NoError(t, err)
			assert.Equal(t, "Done.", result.Text)
			assert.Empty(t, only[agent.Narration](seen))
		})
	}
}
