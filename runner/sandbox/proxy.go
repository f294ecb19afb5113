package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// maxConnections keeps a box from using up the runner's descriptors.
	maxConnections = 512
	maxRefusals    = 10
)

// quiet drops net/http's complaints about clients that went away.
var quiet = log.New(io.Discard, "", 0)

// Proxy is a box's only way out. As an HTTP proxy it admits the allowed hosts;
// as a server it passes requests on to models and MCP servers, with the real key.
type Proxy struct {
	// URL is the proxy's address inside the box.
	URL string
	// DummyKey stands for each model's key, and is worthless anywhere else.
	DummyKey string

	gate   *Gate
	plain  *httputil.ReverseProxy
	own    *http.ServeMux
	stop   func()
	pass   atomic.Pointer[MCPPass]
	denied atomic.Pointer[deniedError]

	mu      sync.Mutex
	refused []string
}

// ServeProxy answers at a box's listener until Close.
func ServeProxy(listener net.Listener, route *Route, allowed Allowlist, models []Model) *Proxy {
	p := &Proxy{
		URL: "http://" + listener.Addr().String(), DummyKey: "harness-dummy-" + rand.Text(),
		gate: route.Restrict(allowed, 0), own: http.NewServeMux(),
	}
	p.plain = &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: p.gate, ErrorHandler: p.failed, ErrorLog: quiet,
	}
	p.own.HandleFunc(mcpPath, p.serveMCP)
	for _, model := range models {
		p.own.Handle("/"+model.Name+"/", model.handler(route, p.DummyKey))
	}

	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: quiet,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	p.stop = func() {
		cancel()
		server.Close()
		p.gate.close()
	}
	go server.Serve(netutil.LimitListener(listener, maxConnections)) //nolint:errcheck // It ends with the listener.
	return p
}

// Close ends every connection.
func (p *Proxy) Close() { p.stop() }

// Env returns the variables that send programs through the proxy.
func (p *Proxy) Env() []string {
	const direct = "localhost,127.0.0.1,::1"
	return []string{
		"HTTP_PROXY=" + p.URL, "HTTPS_PROXY=" + p.URL, "NO_PROXY=" + direct,
		"http_proxy=" + p.URL, "https_proxy=" + p.URL, "no_proxy=" + direct,
	}
}

// Refused returns the first few hosts that were refused since the last call.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused := p.refused
	p.refused = nil
	return refused
}

// Denied says how a company's proxy last turned a request down, if it has since the last call.
func (p *Proxy) Denied() string {
	if denied := p.denied.Swap(nil); denied != nil {
		return denied.Error()
	}
	return ""
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method != http.MethodConnect && (!r.URL.IsAbs() || "http://"+r.URL.Host == p.URL):
		p.own.ServeHTTP(w, r)
	case p.gate.allowed.Admit(r.URL) != nil:
		p.refuse(w, r, "it is not among the runner's allowed hosts")
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	default:
		p.plain.ServeHTTP(w, r)
	}
}

func (p *Proxy) refuse(w http.ResponseWriter, r *http.Request, reason string) {
	host := hostAndPort(r.URL)
	p.mu.Lock()
	if len(p.refused) < maxRefusals && len(host) < 300 && !slices.Contains(p.refused, host) {
		p.refused = append(p.refused, host)
	}
	p.mu.Unlock()
	http.Error(w, fmt.Sprintf("the sandbox may not reach %s: %s", host, reason), http.StatusForbidden)
}

func (p *Proxy) failed(w http.ResponseWriter, r *http.Request, err error) {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		p.refuse(w, r, refused.Reason)
		return
	}
	if denied, ok := errors.AsType[*deniedError](err); ok {
		p.denied.Store(denied)
	}
	http.Error(w, err.Error(), http.StatusBadGateway)
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	remote, err := p.gate.dial(r.Context(), hostAndPort(r.URL))
	if err != nil {
		p.failed(w, r, err)
		return
	}
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		p.failed(w, r, err)
		return
	}
	defer client.Close()
	defer context.AfterFunc(r.Context(), func() { remote.Close(); client.Close() })()

	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	if _, err := remote.Write(early); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(remote, client)
		_ = closeWrite(remote)
	}()
	_, _ = io.Copy(client, remote)
}
