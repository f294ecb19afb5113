package sandbox

import (
	"bufio"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"
)

const realKey = "the-real-key"

func startProxy(t *testing.T, upstream string, allowed ...string) *Proxy {
	return startProxyOn(t, direct(t), upstream, allowed...)
}

func direct(t *testing.T, trusted ...*x509.Certificate) *Route {
	route, err := NewRoute(httpproxy.Config{}, trusted)
	require.NoError(t, err)
	return route
}

func startProxyOn(t *testing.T, route *Route, upstream string, allowed ...string) *Proxy {
	door, err := listenOnLoopback(t.Context())
	require.NoError(t, err)
	address, err := url.Parse(upstream)
	require.NoError(t, err)
	proxy := ServeProxy(door, route, allow(t, allowed...), []Model{{Name: "model", Upstream: address, Key: realKey}})
	t.Cleanup(proxy.Close)
	return proxy
}

func serve(t *testing.T, start func(http.Handler) *httptest.Server, handle http.HandlerFunc) *httptest.Server {
	server := start(handle)
	t.Cleanup(server.Close)
	return server
}

// ask returns the status and the body as one string.
func ask(t *testing.T, transport *http.Transport, method, address, header, value string) string {
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(t.Context(), method, address, nil)
	require.NoError(t, err)
	request.Header.Set(header, value)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(body)))
}

func TestTheModelGetsTheRealKeyOverTLS(t *testing.T) {
	upstream := serve(t, httptest.NewTLSServer, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL, " ", headersWith(r.Header, realKey))
	})
	proxy := startProxyOn(t, direct(t, upstream.Certificate()), upstream.URL+"/v1")
	for header, prefix := range keyHeaders {
		assert.Equal(t, "200 /v1/models/m:stream?alt=sse ["+header+"]",
			ask(t, &http.Transport{}, "POST", proxy.URL+"/model/models/m:stream?alt=sse", header, prefix+proxy.DummyKey))
	}
}

func TestTheKeyGoesNowhereElse(t *testing.T) {
	other := serve(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Api-Key")) })
	upstream := serve(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/moved" {
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
			return
		}
		http.Error(w, "bad key "+r.Header.Get("X-Api-Key"), http.StatusUnauthorized)
	})
	proxy := startProxy(t, upstream.URL+"/v1", other.Listener.Addr().String())
	model := func(method, path, key string) string {
		return ask(t, &http.Transport{}, method, proxy.URL+path, "X-Api-Key", key)
	}
	assert.Equal(t, "401 bad key "+proxy.DummyKey, model("POST", "/model/messages", proxy.DummyKey))
	assert.Equal(t, "307 ", model("POST", "/model/moved", proxy.DummyKey))
	assert.Contains(t, model("POST", "/model/messages", "a guess"), "401 this request lacks")
	assert.Contains(t, model("TRACE", "/model/messages", proxy.DummyKey), "405")
	assert.Contains(t, model("GET", "/model/%2e%2e/admin", proxy.DummyKey), "400")
	assert.Contains(t, model("GET", "/other/messages", proxy.DummyKey), "404")

	through := &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }}
	assert.Equal(t, "200 "+proxy.DummyKey, ask(t, through, "GET", other.URL+"/model/messages", "X-Api-Key", proxy.DummyKey))
}

func TestTheModelsAnswerStreams(t *testing.T) {
	upstream := serve(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "first")
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	})
	proxy := startProxy(t, upstream.URL)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, proxy.URL+"/model/", nil)
	require.NoError(t, err)
	request.Header.Set("X-Api-Key", proxy.DummyKey)
	response, err := new(http.Transport).RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	line, _ := bufio.NewReader(response.Body).ReadString('\n')
	assert.Equal(t, "first\n", line)
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		allowed := serve(t, start, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
		other := serve(t, start, func(http.ResponseWriter, *http.Request) { t.Error("a host that is not allowed was reached") })
		proxy := startProxy(t, other.URL, allowed.Listener.Addr().String())
		through, _ := allowed.Client().Transport.(*http.Transport)
		through.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }

		assert.Equal(t, "200 hello", ask(t, through, "GET", allowed.URL, "Accept", "*/*"))
		assert.Regexp(t, "^403 |^Forbidden$", ask(t, through, "GET", other.URL, "Accept", "*/*"))
		assert.Equal(t, []string{other.Listener.Addr().String()}, proxy.Refused())
		assert.Empty(t, proxy.Refused())
	}
}
