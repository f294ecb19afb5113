package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func admitTo(t *testing.T, handle http.HandlerFunc) (*Proxy, *MCPPass) {
	upstream := serve(t, httptest.NewServer, handle)
	address, err := url.Parse(upstream.URL + "/team/mcp?tools=read")
	require.NoError(t, err)
	proxy := startProxy(t, upstream.URL)
	return proxy, proxy.AdmitToMCP([]MCPServer{{Name: "docs", URL: address, Key: realKey}})
}

func TestAnMCPServersKeyServesOneURLAndOneRun(t *testing.T) {
	proxy, pass := admitTo(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, r.URL, " ", r.Header.Get("Authorization") == "Bearer "+realKey, " ", r.Header.Get("Authorization"))
	})
	call := func(method, path, key string) string {
		return ask(t, &http.Transport{}, method, proxy.URL+path, "Authorization", "Bearer "+key)
	}
	assert.Equal(t, "200 /team/mcp?tools=read true Bearer [redacted]", call("POST", "/mcp/docs?tools=all", pass.Key))
	assert.Contains(t, call("DELETE", "/mcp/docs", pass.Key), "502 the runner cannot use the MCP server docs: it redirects")
	for _, path := range []string{"/mcp/docs/admin", "/mcp/docs/%2e%2e/admin", "/mcp/wiki"} {
		assert.Contains(t, call("POST", path, pass.Key), "404", path)
	}
	assert.Contains(t, call("TRACE", "/mcp/docs", pass.Key), "405")
	assert.Contains(t, call("POST", "/mcp/docs", proxy.DummyKey), "403")
	pass.Revoke()
	assert.Contains(t, call("POST", "/mcp/docs", pass.Key), "403")
}

// Some servers have their key in the URL, and web frameworks quote that in their error pages.
func TestAnMCPServersErrorPageDoesNotShowItsURL(t *testing.T) {
	_, pass := admitTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, "Cannot GET ", r.URL.Path, " with ", r.URL.RawQuery)
	})
	assert.Equal(t, "404 Cannot GET [redacted] with [redacted]", ask(t, &http.Transport{}, "GET", pass.URL("docs"), "Authorization", "Bearer "+pass.Key))
}

func TestAnMCPStreamFlowsUntilThePassEnds(t *testing.T) {
	_, pass := admitTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Mcp-Session-Id", r.Header.Get("Mcp-Session-Id"))
		fmt.Fprintln(w, "data: after", r.Header.Get("Last-Event-ID")+r.Header.Get("X-Original-URL"))
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, pass.URL("docs"), nil)
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + pass.Key}, "Mcp-Session-Id": {"one"}, "Last-Event-Id": {"7"}, "X-Original-Url": {"/admin"}}
	response, err := new(http.Transport).RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	line, _ := stream.ReadString('\n')
	assert.Equal(t, "data: after 7\n", line)
	assert.Equal(t, "one", response.Header.Get("Mcp-Session-Id"))

	pass.Revoke()
	_, err = stream.ReadByte()
	assert.Error(t, err)
}

func TestASecretIsConcealedHoweverItArrives(t *testing.T) {
	const text = "abab" + "ababab!" + "ababab!" + " and aba"
	for _, divide := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		response := &http.Response{Header: http.Header{}, Body: io.NopCloser(divide(strings.NewReader(text)))}
		conceal(response, "*", "ababab!", "")
		assert.NoError(t, iotest.TestReader(response.Body, []byte("abab** and aba")))
	}
}
