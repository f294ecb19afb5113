package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"
)

// mcpPath is followed by a server's name in the proxy's URL.
const mcpPath = "/mcp/"

// An MCPServer is one of the operator's, which speaks MCP's streamable HTTP at one URL.
type MCPServer struct {
	Name string
	URL  *url.URL
	// Key is sent as a bearer token, unless it is empty.
	Key string
}

// An MCPPass admits one run of an agent to MCP servers.
type MCPPass struct {
	// Key is its bearer token. It is not the dummy key of the model, which all that the agent starts inherits.
	Key string

	proxy    *Proxy
	handlers map[string]http.Handler
	ended    context.Context
	end      func()
}

// AdmitToMCP opens the servers to whoever has the pass, until it is revoked or replaced.
func (p *Proxy) AdmitToMCP(servers []MCPServer) *MCPPass {
	pass := &MCPPass{Key: "harness-dummy-" + rand.Text(), proxy: p, handlers: map[string]http.Handler{}}
	pass.ended, pass.end = context.WithCancel(context.Background())
	for _, server := range servers {
		pass.handlers[mcpPath+server.Name] = server.handler(p.gate.route)
	}
	p.pass.Store(pass)
	return pass
}

// URL is where a box finds a server.
func (pass *MCPPass) URL(name string) string { return pass.proxy.URL + mcpPath + name }

// Revoke also ends the streams that are open.
func (pass *MCPPass) Revoke() {
	pass.proxy.pass.CompareAndSwap(pass, nil)
	pass.end()
}

func (p *Proxy) serveMCP(w http.ResponseWriter, r *http.Request) {
	pass := p.pass.Load()
	switch {
	case pass == nil || !slices.Contains(headersWith(r.Header, pass.Key), "Authorization"):
		http.Error(w, "only the agent reaches MCP servers", http.StatusForbidden)
	case pass.handlers[r.URL.Path] == nil:
		http.Error(w, "this job has no such MCP server", http.StatusNotFound)
	case r.Method != http.MethodGet && r.Method != http.MethodPost && r.Method != http.MethodDelete:
		http.Error(w, "only GET, POST and DELETE reach an MCP server", http.StatusMethodNotAllowed)
	default:
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(pass.ended, cancel)()
		// Without this, an answer that begins early cuts off the request's body.
		_ = http.NewResponseController(w).EnableFullDuplex()
		pass.handlers[r.URL.Path].ServeHTTP(w, r.WithContext(ctx))
	}
}

func (s MCPServer) handler(route *Route) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = new(*s.URL), ""
			keepProtocolHeaders(r.Out.Header)
			s.authorize(r.Out)
		},
		ModifyResponse: func(response *http.Response) error {
			if err := refusalIn(response); err != nil {
				return err
			}
			keepProtocolHeaders(response.Header)
			conceal(response, "[redacted]", s.Key)
			if response.StatusCode >= http.StatusBadRequest { // an error page quotes the URL, which may hold a key
				conceal(response, "[redacted]", s.URL.EscapedPath(), s.URL.RawQuery)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, fmt.Sprintf("the runner cannot use the MCP server %s: %v", s.Name, err), http.StatusBadGateway)
		},
		Transport: route, FlushInterval: -1, ErrorLog: quiet,
	}
}

// keepProtocolHeaders drops all others: gateways have some that choose another path or account, and servers some that widen their tools.
func keepProtocolHeaders(header http.Header) {
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return !strings.HasPrefix(name, "Mcp-") && !slices.Contains([]string{"Accept", "Content-Type", "Last-Event-Id", "Retry-After", "User-Agent"}, name)
	})
}

func (s MCPServer) authorize(r *http.Request) {
	if s.Key != "" {
		r.Header.Set("Authorization", "Bearer "+s.Key)
	}
}

// refusalIn picks the answers that would send an agent elsewhere: to another address, or to log in.
func refusalIn(response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return errors.New("it refuses the runner's key, or wants one (status 401)")
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return fmt.Errorf("it redirects (status %d), and the key goes to no other address; the URL may lack a final slash, or have one too many", status)
	}
	return nil
}

// checkTime is how long a server may take to begin its answer to a ping.
const checkTime = 30 * time.Second

// Check pings the server, since agents go on without a word when one is out of reach. Its errors do not quote the URL, which may hold a key.
func (s MCPServer) Check(ctx context.Context, route *Route) error {
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL.String(), strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"ping"}`))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	s.authorize(request)
	response, err := route.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("it cannot be reached: %w", err)
	}
	defer response.Body.Close()
	// A server that wants a session first objects to the ping, which shows just as well that it is there.
	switch status := response.StatusCode; status {
	case http.StatusForbidden, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fmt.Errorf("it answers %d %s", status, http.StatusText(status))
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
			return fmt.Errorf("its URL answers %d to a POST, so it is not that of MCP's streamable HTTP, which usually ends in /mcp", status)
		}
	}
	return refusalIn(response)
}
