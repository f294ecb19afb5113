package doctor

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/testenv"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.RunHelper()
	os.Exit(m.Run())
}

// hostWith returns settings whose PATH has only these programs.
func hostWith(t *testing.T, programs ...string) config.Server {
	path := t.TempDir()
	for _, name := range programs {
		require.NoError(t, os.WriteFile(filepath.Join(path, name), []byte("#!/bin/sh\n"), 0o755))
	}
	return config.Server{
		DataDir: filepath.Join(t.TempDir(), "new", "data"), SweepInterval: time.Minute, RunnerSlots: 1,
		Runner: config.Runner{Sandbox: "none", Environ: []string{"PATH=" + path}},
	}
}

// examine returns the printed report, having checked that each problem has a fix.
func examine(t *testing.T, settings config.Server, serverURL string) (string, error) {
	report := Examine(t.Context(), settings, serverURL)
	for _, finding := range report {
		assert.Equal(t, finding.Status == OK, finding.Fix == "", finding)
	}
	var text strings.Builder
	require.NoError(t, report.Print(&text))
	return strings.Join(strings.Fields(text.String()), " "), report.Err()
}

func TestAgentsAndTheirKeys(t *testing.T) {
	settings := hostWith(t, "claude-agent-acp", "gemini", "opencode")
	settings.Runner.AnthropicKey = "the-real-key"
	settings.Runner.AgentCommand = map[string]string{"opencode": "opencode acp"}
	text, err := examine(t, settings, "")
	require.NoError(t, err)
	assert.Contains(t, text, "ok git: version 2.")
	assert.Contains(t, text, "warning sandbox: there is none")
	assert.Contains(t, text, "ok agent claude: installed, with a key")
	assert.Contains(t, text, "warning agent gemini: installed, but has no key or login fix: set GEMINI_API_KEY")
	assert.Contains(t, text, "warning agent codex: the program codex-acp was not found fix: install it with `npm install")
	assert.Contains(t, text, "ok agent opencode")
	assert.NotContains(t, text, "the-real-key")
	assert.NoDirExists(t, settings.DataDir)
}

func TestMCPServers(t *testing.T) {
	server := httptest.NewServer(scriptedtest.MCPServer("the-real-key"))
	defer server.Close()
	settings := hostWith(t, "claude-agent-acp")
	settings.Runner.Environ = append(settings.Runner.Environ,
		"HARNESS_MCP_DOCS="+server.URL+"/mcp", "HARNESS_MCP_DOCS_TOKEN=the-real-key\r\n", "HARNESS_MCP_TEAM_WIKI="+server.URL+"/mcp")
	text, err := examine(t, settings, "")
	assert.EqualError(t, err, "these checks failed: MCP server team-wiki")
	assert.Contains(t, text, "ok MCP server docs")
	assert.Contains(t, text, "refuses the runner's key, or wants one")
}

func TestABareHost(t *testing.T) {
	settings := hostWith(t)
	settings.DataDir, settings.Runner.Sandbox = filepath.Join(os.DevNull, "data"), "bubblewrap"
	settings.GitHub.TokenFile = filepath.Join(t.TempDir(), "missing")
	settings.Runner.AgentCommand = map[string]string{"mine": "mistyped"}
	text, err := examine(t, settings, "")
	assert.EqualError(t, err, "these checks failed: data folder, settings, sandbox, agent mine, agents")
	assert.Contains(t, text, "fix: correct HARNESS_AGENT_MINE")
	assert.Contains(t, text, "HARNESS_GITHUB_TOKEN_FILE: open")
}

func TestAWorkingSandboxThatDoesNotShowTheAgent(t *testing.T) {
	testenv.Program(t, "bwrap")
	settings := hostWith(t, "opencode")
	settings.Runner.Sandbox, settings.Runner.AgentCommand = "bubblewrap", map[string]string{"opencode": "opencode acp"}
	settings.Runner.Environ[0] += ":" + os.Getenv("PATH") + ":/usr/bin"
	text, _ := examine(t, settings, "")
	assert.Contains(t, text, "ok sandbox: bubblewrap works")
	assert.Regexp(t, `failed agent opencode: \S+ cannot be run inside the sandbox fix: add .*HARNESS_TOOL_DIRS`, text)
}

func TestForgeAccess(t *testing.T) {
	for name, c := range map[string]struct {
		options standin.Options
		repos   string
		spoil   func(*forgetest.Scene, *config.Server)
		want    string
	}{
		"an App":              {options: standin.Options{App: true}, repos: "team/widgets", want: "ok github team/widgets: the API and git answer to"},
		"an App with no name": {options: standin.Options{App: true}, want: "warning github: no repository"},
		"a token and a glob":  {repos: "team/*", want: "ok github team/widgets"},
		"GitLab":              {options: standin.Options{Kind: standin.GitLab}, repos: "team/widgets", want: "ok gitlab team/widgets"},
		"an App's events":     {options: standin.Options{App: true}, want: "ok webhook of github App"},
		"an earlier App": {options: standin.Options{App: true}, want: `warning webhook of github App: .* fix: .* subscribe to "Issues" and "Pull request review comment"`,
			spoil: func(s *forgetest.Scene, _ *config.Server) { s.Unsubscribe("issues", "pull_request_review_comment") }},
		"a hidden webhook": {repos: "team/widgets", want: `ok webhook of github team/widgets: the bot cannot see it.* tick "Issues"`},
		"an earlier webhook": {options: standin.Options{Kind: standin.GitLab}, repos: "team/widgets", want: `warning webhook of gitlab .* fix: .*setup gitlab.* "Issues events"`,
			spoil: func(s *forgetest.Scene, _ *config.Server) {
				s.Repo.Grant(s.Bot, standin.Admin)
				s.Repo.AddWebhook(standin.Webhook{URL: "http://127.0.0.1/webhooks/gitlab", Notes: true})
			}},
		"a mistyped name": {repos: "team/gadgets", want: "failed github team/gadgets: .* fix: check the name"},
		"a revoked token": {repos: "team/*", want: "failed github: .* fix: check the credentials in HARNESS_GITHUB_",
			spoil: func(s *forgetest.Scene, _ *config.Server) { s.SetRevoked(s.Bot, true) }},
		"a reader's token": {repos: "team/widgets", want: "failed github team/widgets: .* fix: .*write access",
			spoil: func(s *forgetest.Scene, settings *config.Server) { settings.GitHub.Token = s.Reader.Token }},
		"no rules": {repos: "team/widgets", want: `ok rules of github team/widgets: none stands in the way of commits by \d+\+harness-bot@`},
		"an empty repository": {options: standin.Options{Kind: standin.GitLab}, repos: "team/new", want: "ok gitlab team/new: .* no commit yet",
			spoil: func(s *forgetest.Scene, _ *config.Server) { _, _ = s.CreateRepo("team/new") }},
		"a key for an App": {options: standin.Options{App: true}, repos: "team/widgets",
			want: "warning rules .* dismisses stale approvals.* requires signed commits.* fix: .* App cannot hold a key.* ok rules .* takes no force-push",
			spoil: func(s *forgetest.Scene, settings *config.Server) {
				settings.SigningKey = "a key"
				s.Repo.AddProtection(standin.Protection{Pattern: "main", Signed: true, DismissStale: true}, standin.Protection{Pattern: "~ALL", Ruleset: true})
			}},
		"push rules and secrets": {options: standin.Options{Kind: standin.GitLab}, repos: "team/widgets",
			want: "warning rules .* `Signed-off-by`.* unlike `harness/wip/example`.* CI on `feature/example` gets protected secrets",
			spoil: func(s *forgetest.Scene, _ *config.Server) {
				s.Repo.Grant(s.Bot, standin.Admin)
				s.Repo.SetRules(standin.Rules{Protected: []string{"feature/*"}, PushRule: standin.PushRule{SignOff: true, BranchName: "^feature/"}})
			}},
		"an include that is out of reach": {options: standin.Options{Kind: standin.GitLab}, repos: "team/widgets", want: "warning pipelines of gitlab .* fix: .*team/templates",
			spoil: func(s *forgetest.Scene, _ *config.Server) {
				templates, _ := s.CreateRepo("team/templates")
				templates.Grant(s.Bot, standin.Outsider)
				s.Commit("main", "", standin.GitLabCIFile)
				s.Repo.SetGitLabCI(standin.GitLabCI{Jobs: []standin.PipelineJob{{Name: "unit"}}, Include: templates})
			}},
		"git is blocked": {repos: "team/widgets", want: "failed github team/widgets: .* fix: let git",
			spoil: func(s *forgetest.Scene, _ *config.Server) {
				s.Inject(standin.Fault{Path: "git-upload-pack", Times: -1, Status: http.StatusBadGateway})
			}},
	} {
		t.Run(name, func(t *testing.T) {
			settings := hostWith(t)
			settings.RunnerSlots, settings.Repos = 0, []string{c.repos}
			if c.options.Kind != standin.GitLab {
				c.options.Kind = standin.GitHub
			}
			scene := forgetest.NewScene(t, c.options)
			if c.options.Kind == standin.GitLab {
				settings.GitLab = config.Forge{URL: scene.URL, Token: scene.Bot.Token}
			} else {
				settings.GitHub = config.GitHub{APIURL: scene.APIURL, AppID: scene.AppID, PrivateKey: string(scene.PrivateKey), Token: scene.Bot.Token}
			}
			settings.GitHub.WebhookSecret, settings.GitLab.WebhookSecret = scene.WebhookSecret, scene.WebhookSecret
			if c.spoil != nil {
				c.spoil(scene, &settings)
			}
			text, err := examine(t, settings, "")
			assert.Regexp(t, c.want, text)
			assert.Equal(t, strings.HasPrefix(c.want, "failed"), err != nil, text)
		})
	}
}

func TestARunnerHostChecksItsServer(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(mux)
	defer server.Close()
	settings := hostWith(t, "gemini")
	text, _ := examine(t, settings, server.URL)
	assert.Contains(t, text, "failed server: there is no runner token")

	settings.RunnerToken = "token"
	text, err := examine(t, settings, server.URL+"/")
	assert.NoError(t, err)
	assert.NotContains(t, text, "forge")
	text, _ = examine(t, settings, server.URL+"/elsewhere")
	assert.Contains(t, text, "answered 404 Not Found fix: set HARNESS_SERVER_URL")
}
