package runner

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
)

func TestARunnerKnowsWhatItLacks(t *testing.T) {
	for name, c := range map[string]struct {
		installed string
		settings  config.Runner
		want      string
	}{
		"nothing":           {"", config.Runner{}, "claude: install it with `npm install -g @agentclientprotocol/claude-agent-acp`, or set HARNESS_AGENT_CLAUDE"},
		"no key":            {"codex-acp", config.Runner{}, "codex: set OPENAI_API_KEY, or name a login in HARNESS_LOGINS"},
		"another's key":     {"codex-acp aider", config.Runner{GeminiKey: "k"}, "aider; codex: set OPENAI_API_KEY, or name a login in HARNESS_LOGINS"},
		"a subscription":    {"claude-agent-acp aider", config.Runner{ClaudeToken: "t"}, "aider: set ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENAI_API_KEY; claude"},
		"its own variables": {"claude-agent-acp", config.Runner{PassEnv: []string{"AWS_SECRET_ACCESS_KEY"}}, "claude"},
		"other programs":    {"mine", config.Runner{AgentCommand: map[string]string{"claude": "mine", "gone": "nowhere"}}, "claude; gone: correct HARNESS_AGENT_GONE"},
	} {
		path := t.TempDir()
		for program := range strings.FieldsSeq(c.installed) {
			require.NoError(t, os.WriteFile(filepath.Join(path, program), nil, 0o755))
		}
		c.settings.Sandbox, c.settings.Environ = "none", []string{"PATH=" + path, "AWS_SECRET_ACCESS_KEY=a-made-up-one"}
		r, err := New(c.settings, t.TempDir(), zerolog.Nop())
		require.NoError(t, err)
		means, err := r.findCapabilities(t.Context())
		require.NoError(t, err)
		require.NoError(t, r.Close())
		var got []string
		for _, agent := range means.Agents {
			if lack := cmp.Or(agent.NoProgram, agent.NoKey); lack != nil {
				agent.Name += ": " + lack.Fix
			}
			got = append(got, agent.Name)
		}
		assert.Equal(t, c.want, strings.Join(got, "; "), name)
	}
}
