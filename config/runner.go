package config

// Runner holds the settings of a runner, built in or on a host of its own.
// A runner reads nothing from the process's environment: see Environ.
type Runner struct {
	Sandbox        string            `env:"HARNESS_SANDBOX" enum:"bubblewrap,none" default:"bubblewrap" help:"What contains agents and the repository's commands: bubblewrap or none."`
	AllowedHosts   []string          `env:"HARNESS_ALLOWED_HOSTS" default:"registries" placeholder:"HOST" help:"What a sandbox may reach: host, *.domain or address, each with an optional :port. The word registries stands for the usual package registries."`
	PassEnv        []string          `env:"HARNESS_PASS_ENV" placeholder:"NAME" help:"Variables that agents, setup and verify may see."`
	ToolDirs       []string          `env:"HARNESS_TOOL_DIRS" placeholder:"DIR" help:"Folders that a sandbox may read, besides the system's."`
	Labels         []string          `env:"HARNESS_LABELS" placeholder:"LABEL" help:"Labels that this runner offers to jobs."`
	AgentCommand   map[string]string `name:"agents" env:"HARNESS_AGENTS" mapsep:";" placeholder:"NAME=COMMAND" help:"The command lines that start agents, with semicolons between them. HARNESS_AGENT_<NAME> sets one too."`
	Logins         map[string]string `env:"HARNESS_LOGINS" mapsep:"," placeholder:"AGENT=FILE" help:"The file of a subscription login for claude, codex or gemini. That agent can read it."`
	InstallSecrets []string          `env:"HARNESS_INSTALL_SECRETS" placeholder:"NAME" help:"Variables that only run.install gets, with the default branch's files, in the repositories that HARNESS_GRANTS names."`
	Grants         string            `env:"HARNESS_GRANTS" placeholder:"RULES" help:"Which repositories may use an install secret, an MCP server or a registry's login, as in github:acme/web=secret:NPM_TOKEN,mcp:docs. A semicolon ends a rule."`

	JobMemory        string `env:"HARNESS_JOB_MEMORY" placeholder:"SIZE" help:"The most memory that a job may hold, such as 4GiB, or off. By default, a slot's share of the host's."`
	JobDisk          string `env:"HARNESS_JOB_DISK" placeholder:"SIZE" help:"The most disk that a job may fill, or off. By default, a slot's share of what is free when it begins."`
	JobProcesses     string `env:"HARNESS_JOB_PROCESSES" placeholder:"N" help:"The most processes and threads that a job may have, or off. By default 4096, or what suits the host."`
	CacheSize        string `env:"HARNESS_CACHE_SIZE" placeholder:"SIZE" help:"The most disk that the shared caches of all repositories may fill: 0 for no caches, or off for no limit. By default 10GiB."`
	EnvironmentsSize string `env:"HARNESS_ENVIRONMENTS_SIZE" placeholder:"SIZE" help:"The most disk that images, snapshots and shared checkouts may fill together, or off for no limit. By default 20GiB."`
	DiskReserve      string `env:"HARNESS_DISK_RESERVE" placeholder:"SIZE" help:"No job begins while less is free in the data folder, unless this is off. By default 1GiB, or a tenth of a smaller disk."`

	AnthropicKey     string `name:"anthropic-api-key" env:"HARNESS_ANTHROPIC_API_KEY,ANTHROPIC_API_KEY" placeholder:"KEY" help:"The model key for claude."`
	AnthropicKeyFile string `name:"anthropic-api-key-file" env:"HARNESS_ANTHROPIC_API_KEY_FILE,ANTHROPIC_API_KEY_FILE" placeholder:"FILE" help:"A file that holds it."`
	ClaudeToken      string `name:"claude-oauth-token" env:"HARNESS_CLAUDE_OAUTH_TOKEN,CLAUDE_CODE_OAUTH_TOKEN" placeholder:"TOKEN" help:"A subscription token from 'claude setup-token', used if there is no key."`
	ClaudeTokenFile  string `name:"claude-oauth-token-file" env:"HARNESS_CLAUDE_OAUTH_TOKEN_FILE,CLAUDE_CODE_OAUTH_TOKEN_FILE" placeholder:"FILE" help:"A file that holds it."`
	AnthropicURL     string `name:"anthropic-base-url" env:"HARNESS_ANTHROPIC_BASE_URL,ANTHROPIC_BASE_URL" placeholder:"URL" help:"A gateway to use in place of Anthropic's API."`

	GeminiKey     string `name:"gemini-api-key" env:"HARNESS_GEMINI_API_KEY,GEMINI_API_KEY" placeholder:"KEY" help:"The model key for gemini."`
	GeminiKeyFile string `name:"gemini-api-key-file" env:"HARNESS_GEMINI_API_KEY_FILE,GEMINI_API_KEY_FILE" placeholder:"FILE" help:"A file that holds it."`
	GeminiURL     string `name:"gemini-base-url" env:"HARNESS_GEMINI_BASE_URL,GOOGLE_GEMINI_BASE_URL" placeholder:"URL" help:"A gateway to use in place of Google's API."`

	OpenAIKey     string `name:"openai-api-key" env:"HARNESS_OPENAI_API_KEY,OPENAI_API_KEY" placeholder:"KEY" help:"The model key for codex."`
	OpenAIKeyFile string `name:"openai-api-key-file" env:"HARNESS_OPENAI_API_KEY_FILE,OPENAI_API_KEY_FILE" placeholder:"FILE" help:"A file that holds it."`
	OpenAIURL     string `name:"openai-base-url" env:"HARNESS_OPENAI_BASE_URL,OPENAI_BASE_URL" placeholder:"URL" help:"A gateway to use in place of OpenAI's API, with its /v1."`

	// Environ is where PATH, HARNESS_AGENT_<NAME> and the values for PassEnv
	// come from. The caller fills it, usually with os.Environ().
	Environ []string `kong:"-"`
	// Secrets are the caller's own, to be removed from what a job reports.
	Secrets []string `kong:"-"`
	// SecretFiles are the caller's own, to be hidden from each sandbox.
	SecretFiles []string `kong:"-"`
}

// Sandboxed reports whether jobs run in bubblewrap, as they do unless the operator said otherwise.
func (r *Runner) Sandboxed() bool { return r.Sandbox != "none" }
