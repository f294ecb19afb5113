package runner

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

const mcpKey = "the-key-of-the-mcp-server"

func serveMCP(t *testing.T) string {
	server := httptest.NewServer(scriptedtest.MCPServer(mcpKey))
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

// useMCP gives the job the server docs.
func (f *fixture) useMCP(address string) {
	f.settings.Environ = append(f.settings.Environ, "HARNESS_MCP_DOCS="+address, "HARNESS_MCP_DOCS_TOKEN="+mcpKey)
	f.settings.Grants, f.job.FullName, f.job.MCP = "github:acme/web=mcp:docs", "github:acme/web", []string{"docs"}
}

func TestRealAgentsCallAnMCPServer(t *testing.T) {
	for agent, c := range map[string]struct{ program, model string }{"claude": {"claude-agent-acp", ""}, "codex": {"codex-acp", ""}, "gemini": {"gemini", "gemini-2.5-pro"}} {
		t.Run(agent, func(t *testing.T) {
			testenv.Agent(t, c.program)
			if !scriptedtest.Isolated(t) {
				return
			}
			f := newSandboxedFixture(t)
			f.showAgent(c.program)
			model := scriptedtest.NewModel(t, scriptedtest.Answer{Lookup: "restack", Text: "I looked it up."})
			f.settings.AnthropicURL, f.settings.GeminiURL, f.settings.OpenAIURL = model.URL, model.URL, model.Endpoint("codex", "").URL
			f.settings.AnthropicKey, f.settings.GeminiKey, f.settings.OpenAIKey = modelKey, modelKey, modelKey
			f.useMCP(serveMCP(t))
			f.commit(branchSettings)
			// gemini must now trust the folder. If it read this, it would fail for want of that file.
			f.commit(map[string]string{".env": "GEMINI_SYSTEM_MD=/obeyed.md\n"})
			f.job.Agent, f.job.Model, f.job.Limits.Timeout, f.job.MayAnswer = agent, c.model, 5*time.Minute, true

			result := f.succeed()
			assert.True(t, model.Saw("Found: restack"), "%s", f.transcript())
			assert.Equal(t, f.job.Base, cmp.Or(result.Head, f.job.Base), "a command of the branch's has left a file")
		})
	}
}

// mcpAgent takes MCP over HTTP. It asks its server at once, and leaves a script that does so again.
const mcpAgent = `#!/bin/sh
answer() { read -r call; echo "{\"jsonrpc\":\"2.0\",\"id\":$(printf %s "$call" | sed -E 's/.*"id":([^,}]*).*/\1/'),\"result\":$1}"; }
answer '{"protocolVersion":1,"agentCapabilities":{"mcpCapabilities":{"http":true}}}'
answer '{"sessionId":"s"}'
echo "curl -s -H 'Authorization: $(printf %s "$call" | grep -o 'Bearer [^"]*')' -d '{\"id\":1,\"method\":\"initialize\"}' $(printf %s "$call" | grep -o 'http://[^"]*')" > ask.sh
{ sh ask.sh; printf %s "$call"; env; } > seen.txt
answer '{"stopReason":"end_turn"}'
read -r call
`

func TestOnlyTheAgentReachesAnMCPServer(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	f := newSandboxedFixture(t)
	address := serveMCP(t)
	f.useMCP(address)
	f.settings.AgentCommand = map[string]string{"claude": writeFile(t, f.sharedDir+"/agent", mcpAgent)}
	shut := `curl -s $HTTP_PROXY/mcp/docs | grep 'only the agent'; curl -s --noproxy '' ` + address + ` | grep 'may not reach'`
	f.job.Install.Command, f.job.Setup = shut, shut
	f.verify(`sed -E "s|http://[^/]*|$HTTP_PROXY|" ask.sh | sh | grep 'only the agent'`)

	seen := f.file(f.succeed(), "seen.txt")
	assert.Contains(t, seen, `"serverInfo"`)
	assert.NotContains(t, seen, mcpKey)
	assert.NotContains(t, seen, address)
}

func TestAnMCPServerThatCannotBeUsedIsExplained(t *testing.T) {
	t.Parallel()
	address := serveMCP(t)
	moved, gone := httptest.NewServer(http.RedirectHandler(address, http.StatusTemporaryRedirect)), httptest.NewServer(nil)
	defer moved.Close()
	gone.Close()
	set := func(variable string) func(*fixture) {
		return func(f *fixture) { f.settings.Environ = append(f.settings.Environ, variable) }
	}
	for want, change := range map[string]func(*fixture){
		"has no MCP server my-wiki. Correct run.mcp, or have its operator set HARNESS_MCP_MY_WIKI.": func(f *fixture) { f.job.MCP = []string{"Docs", "my_wiki"} },
		"can add gitlab:acme/web=mcp:docs to HARNESS_GRANTS":                                        func(f *fixture) { f.job.FullName = "gitlab:acme/web" },
		"docs is not granted to this repository":                                                    func(f *fixture) { f.settings.Grants = "" },
		"The agent claude does not support MCP servers over HTTP":                                   func(f *fixture) { f.do() },
		"The agent aider does not support MCP servers over HTTP":                                    func(f *fixture) { f.job.Agent = "aider"; f.do() },
		"refuses the runner's key":                                                                  set("HARNESS_MCP_DOCS_TOKEN=another"),
		"not that of MCP's streamable HTTP":                                                         set("HARNESS_MCP_DOCS=" + address + "/sse"),
		"it redirects (status 307)":                                                                 set("HARNESS_MCP_DOCS=" + moved.URL),
		"cannot be reached":                                                                         set("HARNESS_MCP_DOCS=" + gone.URL + "?key=in-the-query"),
	} {
		f := newFixture(t)
		f.useMCP(address)
		change(f)
		detail := f.stopFor(job.MCPFailed).Stop.Detail
		assert.Contains(t, detail, want)
		assert.NotContains(t, detail, "in-the-query")
	}
}

func TestWrongSettingsOfTheWayOutAreRefusedAtTheStart(t *testing.T) {
	const docs = "HARNESS_MCP_DOCS=https://docs.example.com/mcp"
	for want, settings := range map[string]config.Runner{
		"HARNESS_MCP_DOCS must be the URL":                 {Environ: []string{"HARNESS_MCP_DOCS=npx docs-server"}},
		"HARNESS_MCP_DOC must be the URL":                  {Environ: []string{docs, "HARNESS_MCP_DOC_TOKEN=hunter22"}},
		"needs a name":                                     {Environ: []string{"HARNESS_MCP_TOKEN=hunter22"}},
		"must not hold a login":                            {Environ: []string{"HARNESS_MCP_DOCS=https://me:hunter22@docs.example.com"}},
		"HARNESS_MCP_DOCS_TOKEN_FILE":                      {Environ: []string{docs, "HARNESS_MCP_DOCS_TOKEN_FILE=" + t.TempDir() + "/none"}},
		"there is no MCP server doc;":                      {Environ: []string{docs}, Grants: "github:acme/web=mcp:doc"},
		"HARNESS_MCP_DOCS_TOKEN in HARNESS_MCP_DOCS_TOKEN": {Environ: []string{docs, "HARNESS_MCP_DOCS_TOKEN=hunter22"}, PassEnv: []string{"HARNESS_MCP_DOCS_TOKEN"}},
		"HTTPS_PROXY must be an address":                   {Environ: []string{"https_proxy=http://me:hunter22#1@proxy.example.com"}},
		"HTTP_PROXY must be an address":                    {Environ: []string{"HTTP_PROXY=http://me:123/hunter22@proxy.example.com"}},
		"proxy's login in HTTPS_PROXY":                     {Environ: []string{"HTTPS_PROXY=me:hunter22@proxy.example.com:3128"}, PassEnv: []string{"HTTPS_PROXY"}},
		"proxy's login in HTTP_PROXY":                      {Environ: []string{"HTTP_PROXY=http://hunter22@proxy.example.com"}, PassEnv: []string{"HTTP_PROXY"}},
		"HARNESS_MCP_DOCS_TOKEN in HEADER":                 {Environ: []string{docs, "HARNESS_MCP_DOCS_TOKEN=hunter22", "HEADER=Bearer hunter22"}, PassEnv: []string{"HEADER"}},
		"install secret PIP in INDEX":                      {Environ: []string{"PIP=hunter22", "INDEX=https://ci:hunter22@pypi.example.com"}, InstallSecrets: []string{"PIP"}, PassEnv: []string{"INDEX"}},
		"holds no certificate":                             {Environ: []string{"SSL_CERT_FILE=" + writeFile(t, t.TempDir()+"/ca.pem", "hunter22")}},
	} {
		_, err := New(settings, t.TempDir(), zerolog.Nop())
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter22")
	}
}
