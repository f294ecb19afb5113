package profile

import (
	"encoding/json"
	"fmt"
	"os"
)

// For returns the profile of an agent. Any other ACP agent has the zero Profile.
func For(name string) Profile {
	switch name {
	case Claude:
		return claude()
	case Gemini:
		return gemini()
	case Codex:
		return codex()
	case Aider:
		return aider()
	default:
		return Profile{}
	}
}

func claude() Profile {
	return Profile{
		Command:      []string{"claude-agent-acp"},
		Install:      "npm install -g @agentclientprotocol/claude-agent-acp",
		PathVariable: "CLAUDE_CODE_EXECUTABLE",
		// Without these options a branch runs hooks and MCP commands, and can send the key elsewhere.
		// The last one is never used, and merely offering it can keep claude from starting as root.
		// The raw messages tell of retries and cache reads as they happen, which ACP does not.
		SessionMeta: map[string]json.RawMessage{
			"claudeCode": json.RawMessage(`{"options":{"settingSources":[],"strictMcpConfig":true,"allowDangerouslySkipPermissions":false},` +
				`"emitRawSDKMessages":[{"type":"system","subtype":"api_retry"},{"type":"stream_event"}]}`),
		},
		// Left to itself, claude pays a second model to judge each command, or starts in the branch's mode.
		Mode: "default",
		// The adapter still takes a default model from these.
		Hide:         []string{".claude/settings.json", ".claude/settings.local.json"},
		Instructions: "CLAUDE.md",
		// Otherwise the first prompt does not wait for the servers, and the model must search for even a few tools.
		MCPEnv: []string{"MCP_CONNECTION_NONBLOCKING=false", "ENABLE_TOOL_SEARCH=auto"},
		API:    API{KeyVariable: "ANTHROPIC_API_KEY", URLVariable: "ANTHROPIC_BASE_URL", DefaultURL: "https://api.anthropic.com"},
		Login: Login{
			Files:    []string{".claude/.credentials.json"},
			Variable: "CLAUDE_CODE_OAUTH_TOKEN",
			Hosts:    []string{"api.anthropic.com", "claude.ai", "platform.claude.com"},
		},
		model:   func(name string) string { return "ANTHROPIC_MODEL=" + name },
		homeEnv: []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
	}
}

func gemini() Profile {
	return Profile{
		Command:      []string{"gemini", "--acp"},
		Install:      "npm install -g @google/gemini-cli",
		Hide:         []string{".gemini"},
		Instructions: "GEMINI.md",
		API:          API{KeyVariable: "GEMINI_API_KEY", URLVariable: "GOOGLE_GEMINI_BASE_URL", DefaultURL: "https://generativelanguage.googleapis.com"},
		Login: Login{
			Files: []string{".gemini/oauth_creds.json"},
			Hosts: []string{"cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"},
		},
		folderOption: "--include-directories",
		// A trusted folder's hooks, MCP commands and .env are obeyed.
		env:          []string{"GEMINI_CLI_TRUST_WORKSPACE=false"},
		trustsForMCP: true,
		MCPEnv:       []string{"GEMINI_CLI_TRUST_WORKSPACE=true"},
		model:        func(name string) string { return "GEMINI_MODEL=" + name },
		homeFiles: func(e Endpoint) map[string]string {
			auth := "gemini-api-key"
			if e == (Endpoint{}) {
				auth = "oauth-personal"
			}
			return map[string]string{".gemini/settings.json": fmt.Sprintf(geminiSettings, quote(auth))}
		},
	}
}

const geminiSettings = `{
  "security": {"auth": {"selectedType": %s}, "folderTrust": {"enabled": true}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "advanced": {"ignoreLocalEnv": true},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}
`

func codex() Profile {
	api := API{KeyVariable: "OPENAI_API_KEY", URLVariable: "OPENAI_BASE_URL", DefaultURL: "https://api.openai.com/v1"}
	return Profile{
		Command:      []string{"codex-acp"},
		Install:      "npm install -g @agentclientprotocol/codex-acp",
		PathVariable: "CODEX_PATH",
		ReadOnlyMode: "read-only",
		// The adapter marks each workspace as trusted, so no setting stops its MCP commands.
		Hide:  []string{".codex"},
		API:   api,
		Login: Login{Files: []string{".codex/auth.json"}, Hosts: []string{"chatgpt.com", "auth.openai.com"}},
		model: func(name string) string { return `CODEX_CONFIG={"model":` + quote(name) + `}` },
		// Containment is the runner's: codex's own sandbox would shut out the hosts that the operator allows.
		homeEnv: []string{"INITIAL_AGENT_MODE=agent-full-access", "NO_BROWSER=1"},
		homeFiles: func(e Endpoint) map[string]string {
			config := codexSettings
			if e != (Endpoint{}) {
				config += fmt.Sprintf(codexProvider, quote(e.URL), quote(api.KeyVariable))
			}
			return map[string]string{".codex/config.toml": config}
		},
	}
}

const codexSettings = `check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
`

const codexProvider = `model_provider = "harness"

[model_providers.harness]
name = "harness"
base_url = %s
env_key = %s
wire_api = "responses"
`

func aider() Profile {
	return Profile{
		Command: []string{"aider"},
		Install: "pipx install aider-chat",
		Hide:    []string{".aider.conf.yml", ".aider.model.settings.yml", ".aider.model.metadata.json", ".env"},
		Litter:  []string{".aider.tags.cache.v*"},
		// History would go into the worktree, and lines be wrapped at 80 columns.
		env: []string{"COLUMNS=1000", "AIDER_CHAT_HISTORY_FILE=" + os.DevNull, "AIDER_INPUT_HISTORY_FILE=" + os.DevNull},
	}
}

// quote makes a string literal that both JSON and TOML read.
func quote(s string) string {
	literal, _ := json.Marshal(s) // a string always encodes
	return string(literal)
}
