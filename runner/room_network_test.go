package runner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/imagetest"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// joinCompany puts the runner behind a proxy, which alone leads to packages.example.com.
// The test must be isolated, since the runner looks the names up.
func (f *fixture) joinCompany() *scriptedtest.Company {
	company := scriptedtest.NewCompany(f, httptest.NewServer)
	company.Host("packages.example.com", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	f.settings.AllowedHosts = []string{"packages.example.com"}
	f.settings.Environ = append(f.settings.Environ, "HTTPS_PROXY="+company.Proxy, "http_proxy="+company.Proxy,
		"SSL_CERT_FILE="+writeFile(f, f.TempDir()+"/company.pem", company.Authority))
	return company
}

func TestAJobWorksBehindACompanysProxy(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	if !scriptedtest.Isolated(t) {
		return
	}
	f := newSandboxedFixture(t)
	f.showProgram("node")
	f.showProgram("npm")
	company := f.joinCompany()
	company.Host("docs.example.com", scriptedtest.MCPServer(mcpKey))
	company.Host("model.example.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Api-Key") == modelKey) }))
	f.useMCP("https://docs.example.com/mcp")
	f.settings.AnthropicKey, f.settings.AnthropicURL = modelKey, "https://model.example.com"
	f.settings.AgentCommand = map[string]string{"claude": writeFile(t, f.sharedDir+"/agent",
		strings.Replace(mcpAgent, "{ sh ask.sh;", `{ curl -s -H "X-Api-Key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1; sh ask.sh; cat /proc/[0-9]*/environ;`, 1))}
	f.job.Install.Command = "npm ping --registry https://packages.example.com --fetch-retries 0 --no-update-notifier"
	f.job.Setup = "curl -fsS http://packages.example.com; git ls-remote https://packages.example.com/repo; if curl -s https://docs.example.com; then exit 1; fi"
	f.verify("env -i https_proxy=$https_proxy curl -fsS https://packages.example.com")

	seen := f.file(f.succeed(), "seen.txt")
	assert.Regexp(t, `^true.*"serverInfo"`, seen)
	assert.NotContains(t, seen, "pr0xy")
	assert.Equal(t, []string{"docs.example.com:443", "model.example.com:443", "packages.example.com", "packages.example.com:443"}, company.Asked())

	f = newSandboxedFixture(t)
	company = f.joinCompany()
	f.settings.Environ = append(f.settings.Environ, "HTTPS_PROXY="+strings.Replace(company.Proxy, "pr0xy", "old", 1))
	f.do()
	f.job.Setup = "curl -s https://packages.example.com"
	assert.Contains(t, f.stopFor(job.SetupFailed).Stop.Detail, "check the login in the runner's HTTPS_PROXY")
}

func TestAnImageComesThroughACompanysProxyAndTrustsItsAuthority(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	if !scriptedtest.Isolated(t) {
		return
	}
	f := newImageFixture(t)
	const bundle = "etc/ssl/certs/ca-certificates.crt"
	f.pushImage("curl", nil, append(imagetest.Installed(t, "curl"), imagetest.File(bundle, "# The image's own\n"))...)
	company := f.joinCompany()
	company.Host("registry.example.com", registry.Config.Handler)
	f.job.RootImage, f.settings.AllowedHosts = "registry.example.com/curl", append(f.settings.AllowedHosts, "registry.example.com")
	f.do(scripted.Run(`{ curl -fsS https://packages.example.com; env -i https_proxy=$https_proxy curl -fsS https://packages.example.com; tail -1 $SSL_CERT_FILE; } > seen`))

	assert.Equal(t, "{}{}# The image's own", f.file(f.succeed(), "seen"))
	assert.Equal(t, []string{"packages.example.com:443", "registry.example.com:443"}, company.Asked())
}

func TestWithoutASandboxToolsTrustTheAuthorityUnlessTheOperatorPassesTheirOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	company := f.joinCompany()
	f.settings.Environ, f.settings.PassEnv = append(f.settings.Environ, "PIP_CERT=/own.pem"), []string{"PIP_CERT", "SSL_CERT_FILE"}
	f.do(scripted.Run(`{ echo $PIP_CERT ${SSL_CERT_FILE##*/}; cat "$CURL_CA_BUNDLE"; } | head -40 > seen`))
	assert.Contains(t, f.file(f.succeed(), "seen"), "/own.pem bundle.pem\n"+strings.TrimSpace(company.Authority))
}
