package profile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
)

func TestRunnerSettingsFromVariablesAndFlags(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(keyFile, []byte("from-a-file\r\n"), 0o600))
	t.Setenv("HARNESS_GEMINI_API_KEY", "")
	t.Setenv("HARNESS_GEMINI_API_KEY_FILE", keyFile)
	t.Setenv("HARNESS_OPENAI_BASE_URL", "https://gateway.example.com/v1/")
	t.Setenv("HARNESS_AGENT_MY_AGENT", `"/opt/my tools/agent" acp --name 'a, b'`)
	t.Setenv("HARNESS_AGENT_CODEX", "from-the-variable")
	t.Setenv("HARNESS_AGENT_GEMINI", " ")
	t.Setenv("HARNESS_LABELS", "gpu,arm")

	var cli struct {
		Runner config.Runner `embed:""`
	}
	_, err := kong.Must(&cli).Parse([]string{"--agents", "Codex=from-the-flag --x=1"})
	require.NoError(t, err)
	settings := cli.Runner
	settings.Environ = os.Environ()
	assert.True(t, settings.Sandboxed())
	assert.Equal(t, []string{"registries"}, settings.AllowedHosts)
	assert.Equal(t, []string{"gpu", "arm"}, settings.Labels)

	agents, err := Commands(settings)
	require.NoError(t, err)
	assert.Equal(t, []string{"/opt/my tools/agent", "acp", "--name", "a, b"}, agents["my-agent"])
	assert.Equal(t, []string{"from-the-flag", "--x=1"}, agents["codex"])
	assert.NotContains(t, agents, "gemini")

	models, err := ReadProviders(settings)
	require.NoError(t, err)
	assert.Equal(t, "from-a-file", models.Gemini.Key)
	assert.Equal(t, "https://gateway.example.com/v1", models.OpenAI.URL.String())
}

func TestAKeyOutranksASubscriptionToken(t *testing.T) {
	for key, want := range map[string]string{"key": "key", "": "token"} {
		models, err := ReadProviders(config.Runner{AnthropicKey: key, ClaudeToken: "token"})
		require.NoError(t, err)
		assert.Equal(t, want, models.Anthropic.Key)
		assert.Equal(t, key == "", models.Anthropic.Subscription)
	}
}

func TestFaultyRunnerSettingsAreNamed(t *testing.T) {
	for want, settings := range map[string]config.Runner{
		"OPENAI_API_KEY or OPENAI_API_KEY_FILE, not both": {OpenAIKey: "k", OpenAIKeyFile: os.DevNull},
		"GEMINI_API_KEY_FILE: /dev/null is empty":         {GeminiKeyFile: os.DevNull},
		"ANTHROPIC_API_KEY_FILE: open":                    {AnthropicKeyFile: filepath.Join(t.TempDir(), "missing")},
		"must start with http://":                         {AnthropicURL: "gateway.example.com"},
	} {
		_, err := ReadProviders(settings)
		assert.ErrorContains(t, err, want)
	}
	_, err := Commands(config.Runner{Environ: []string{"HARNESS_AGENT_X=agent 'open"}})
	assert.ErrorContains(t, err, "the command line of the agent x: Unterminated")
}
