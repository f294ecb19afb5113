package scripted_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
)

func TestMain(m *testing.M) {
	scriptedtest.RunIfAgent()
	os.Exit(m.Run())
}

func TestFirstMatchingRuleIsFollowed(t *testing.T) {
	program := agent.Program{Command: scriptedtest.Command(t,
		scripted.Rule{When: []string{"red", "round"}, Unless: []string{"small"}, Do: []scripted.Action{scripted.Say("apple")}},
		scripted.On("red", scripted.Say("berry")),
	)}
	for prompt, want := range map[string]string{
		"round and red":        "apple",
		"small, round and red": "berry",
		"red":                  "berry",
		"round":                "No rule of my script matches this prompt.",
	} {
		result, err := program.Run(t.Context(), agent.Request{Prompt: prompt})

		require.NoError(t, err)
		assert.Equal(t, want, result.Text, prompt)
	}
}

func TestMistakeInAScriptIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"rules": [{"if": ["x"]}]}`), 0o644))
	require.ErrorContains(t, scripted.Agent(t.Context(), path, strings.NewReader(""), io.Discard), `unknown field "if"`)

	for words, action := range map[string]scripted.Action{"no such action": {Kind: "dance"}, "names no verdict.json": scripted.Accept("fine")} {
		_, err := agent.Program{Command: scriptedtest.Command(t, scripted.Always(action))}.Run(t.Context(), agent.Request{})
		require.ErrorContains(t, err, words)
	}
}
