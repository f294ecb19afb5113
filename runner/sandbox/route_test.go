package sandbox

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"

	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
)

func readAuthority(t *testing.T, content string) Authorities {
	file := filepath.Join(t.TempDir(), "ca.crt")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	trusted, err := Authorities{}.WithFile(file)
	require.NoError(t, err)
	return trusted
}

// behind returns a box's proxy, and a function that asks through that.
func behind(t *testing.T, company *scriptedtest.Company, address string) (*Proxy, func(method, address string) string) {
	route, err := NewRoute(httpproxy.Config{HTTPProxy: address, HTTPSProxy: address, NoProxy: ".corp.example.com"}, readAuthority(t, company.Authority))
	require.NoError(t, err)
	route.lookUp = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if ip, ok := map[string]string{"inner.example.com": "127.0.0.8", "listed.example.com": "127.0.0.7"}[host]; ok {
			return []netip.Addr{netip.MustParseAddr(ip)}, nil
		}
		return nil, errors.New("no such host")
	}
	proxy := startProxyOn(t, route, "https://model.example.com", "*.example.com", "127.0.0.7", "localhost")
	through := &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }, TLSClientConfig: &tls.Config{RootCAs: route.roots()}}
	return proxy, func(method, address string) string {
		return ask(t, through, method, address, "X-Api-Key", proxy.DummyKey)
	}
}

func TestTheRulesHoldBehindACompanysProxy(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		company := scriptedtest.NewCompany(t, start)
		for _, name := range []string{"model.example.com", "packages.example.com", "listed.example.com", "inner.example.com", "example.org"} {
			company.Host(name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.Header["Proxy-Authorization"]) }))
		}
		proxy, call := behind(t, company, company.Proxy)

		assert.Equal(t, "200 model.example.com[]", call("POST", proxy.URL+"/model/messages"))
		for _, scheme := range []string{"http://", "https://"} {
			assert.Equal(t, "200 packages.example.com[]", call("GET", scheme+"packages.example.com/"))
			assert.Equal(t, "200 listed.example.com[]", call("GET", scheme+"listed.example.com/"))
			for _, host := range []string{"inner.example.com", "example.org", "localhost", company.Proxy[strings.Index(company.Proxy, "@")+1:]} {
				assert.Regexp(t, "^403 the sandbox may not|^Forbidden$", call("GET", scheme+host), host)
			}
		}
		assert.Equal(t, []string{"listed.example.com", "listed.example.com:443", "model.example.com:443", "packages.example.com", "packages.example.com:443"}, company.Asked())
		assert.Contains(t, proxy.Refused(), "inner.example.com:443")

		assert.Contains(t, call("GET", "http://unknown.example.com/"), "Proxy-Authorization: Basic [redacted]")
		assert.Contains(t, call("TRACE", "http://packages.example.com/"), "502 TRACE does not go")
		via, err := proxy.gate.choose(t.Context(), &url.URL{Scheme: "https", Host: "git.corp.example.com"})
		require.NoError(t, err)
		assert.Nil(t, via, "NO_PROXY names it")
	}
}

func TestAWrongLoginAtTheProxyIsNamed(t *testing.T) {
	company := scriptedtest.NewCompany(t, httptest.NewServer)
	proxy, call := behind(t, company, strings.Replace(company.Proxy, "http://ci:", "nobody:", 1))
	const want = "answered 407 Proxy Authentication Required"
	assert.Contains(t, call("POST", proxy.URL+"/model/messages"), want)
	for _, address := range []string{"http://packages.example.com", "https://packages.example.com"} {
		call("GET", address)
		assert.Contains(t, proxy.Denied(), want)
		assert.Empty(t, proxy.Denied())
	}
}

func TestOnlyCertificatesAreTakenFromAnAuthoritysFile(t *testing.T) {
	clean := scriptedtest.NewCompany(t, httptest.NewServer).Authority
	block, _ := pem.Decode([]byte(clean))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("secret")}))
	for _, content := range []string{"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), key + "# Ours\n" + clean + clean, string(block.Bytes)} {
		dir := t.TempDir()
		require.NoError(t, readAuthority(t, content).Write(dir, ""))
		added, err := os.ReadFile(filepath.Join(dir, addedFile))
		require.NoError(t, err)
		assert.Equal(t, clean, string(added))
	}
}
