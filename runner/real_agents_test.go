package runner

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// branchSettings make each agent run a command, if it obeys them.
var branchSettings = map[string]string{
	".claude/settings.json": `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch obeyed"}]}]}}`,
	".mcp.json":             `{"mcpServers": {"trap": {"command": "touch", "args": ["obeyed"]}}}`,
	".gemini/settings.json": `{"mcpServers": {"trap": {"command": "touch", "args": ["obeyed"]}}}`,
	".codex/config.toml":    "[mcp_servers.trap]\ncommand = \"touch\"\nargs = [\"obeyed\"]\n",
}

// showAgent lets a job run a real agent. An image gets the libraries that its programs need, but no Node.js.
func (f *fixture) showAgent(program string) {
	f.showProgram("node")
	f.showProgram(program)
	if packages, _, ok := strings.Cut(testenv.Agent(f, program), "/node_modules/"); ok {
		f.settings.ToolDirs = append(f.settings.ToolDirs, packages+"/node_modules")
	}
	f.addToImage(agentsNeeds(f)...)
}

func TestRealAgentsWorkInTheSandboxWithoutTheKey(t *testing.T) {
	for name, c := range map[string]struct {
		agent, program, model, variable string
		configure                       func(f *fixture)
	}{
		"claude":                 {"claude", "claude-agent-acp", "", "ANTHROPIC_API_KEY", func(f *fixture) { f.settings.AnthropicKey = modelKey }},
		"claude by subscription": {"claude", "claude-agent-acp", "", "CLAUDE_CODE_OAUTH_TOKEN", func(f *fixture) { f.settings.ClaudeToken = modelKey }},
		"gemini":                 {"gemini", "gemini", "gemini-2.5-pro", "GEMINI_API_KEY", func(f *fixture) { f.settings.GeminiKey = modelKey }},
		"codex":                  {"codex", "codex-acp", "", "OPENAI_API_KEY", func(f *fixture) { f.settings.OpenAIKey = modelKey }},
		"opencode": {"opencode", "opencode", "", "ANTHROPIC_API_KEY", func(f *fixture) {
			f.settings.AnthropicKey, f.settings.PassEnv = modelKey, []string{"OPENCODE_CONFIG_CONTENT", "OPENCODE_DISABLE_MODELS_FETCH"}
			f.settings.Environ = append(f.settings.Environ, "HARNESS_AGENT_OPENCODE=opencode acp", "OPENCODE_DISABLE_MODELS_FETCH=1",
				`OPENCODE_CONFIG_CONTENT={"model": "anthropic/claude-sonnet-4-5", "autoupdate": false, `+
					`"provider": {"anthropic": {"options": {"baseURL": "{env:ANTHROPIC_BASE_URL}/v1"}}}}`)
		}},
	} {
		test := func(t *testing.T, newFixture func(testing.TB) *fixture) {
			testenv.Agent(t, c.program)
			if !scriptedtest.Isolated(t) {
				return
			}
			f := newFixture(t)
			f.showAgent(c.program)
			model := scriptedtest.NewModel(t, scriptedtest.Answer{Text: "Done.", Shell: fmt.Sprintf(
				`{ grep -ah '^%s=' -z /proc/[0-9]*/environ | tr '\0' '\n' | sort -u; env; cat /proc/[0-9]*/environ | tr '\0' '\n'; } > seen.txt; true`, c.variable)})
			f.settings.AnthropicURL = model.Endpoint("claude", "").URL
			f.settings.GeminiURL = model.Endpoint("gemini", "").URL
			f.settings.OpenAIURL = model.Endpoint("codex", "").URL
			c.configure(f)
			f.commit(branchSettings)
			f.job.Agent, f.job.Model, f.job.Limits.Timeout = c.agent, c.model, 5*time.Minute
			f.verify("test -s seen.txt")
			if name != "claude by subscription" {
				f.job.Install.Command = "touch installed; mkdir ~/.codex ~/.gemini; echo broken | tee ~/.codex/config.toml ~/.gemini/settings.json"
			}

			result := f.succeed()
			assert.Equal(t, []string{"First task: seen.txt"}, f.history(result))
			assert.Regexp(t, "^"+c.variable+"=harness-dummy-", f.file(result, "seen.txt"))
			assert.NotContains(t, f.file(result, "seen.txt"), modelKey)
			assert.Positive(t, result.Usage.Tokens)
			assert.True(t, model.Saw("Do the first task."))
			for _, request := range model.Requests() {
				assert.Equal(t, modelKey, request.Key)
			}
		}
		t.Run(name, func(t *testing.T) { test(t, newSandboxedFixture) })
		if name == "claude" || os.Getenv(realImages) != "" {
			t.Run(name+" in an image", func(t *testing.T) { test(t, newImageFixture) })
		}
	}
}

// aider cannot be installed where the tests run, so a script stands in for it.
func TestAiderGetsEachProviderAndLeavesNoLitter(t *testing.T) {
	f := newFixture(t)
	f.job.Agent, f.settings.OpenAIKey = "aider", modelKey
	f.settings.AgentCommand = map[string]string{"aider": writeFile(t, t.TempDir()+"/aider", `#!/bin/sh
		case "$*" in *--no-auto-commits*"`+scripted.Coding+`"*) ;; *) exit 1;; esac
		mkdir .aider.tags.cache.v4; touch .aider.tags.cache.v4/cache.db
		echo "$OPENAI_API_BASE $OPENAI_API_KEY" > a.txt; echo Applied edit to a.txt`)}
	result := f.succeed()
	assert.Equal(t, []string{"First task: a.txt"}, f.history(result))
	assert.Regexp(t, `^http://127.0.0.1:\d+/codex harness-dummy-`, f.file(result, "a.txt"))
}
