package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// maxConnections keeps a box from using up the runner's descriptors.
	maxConnections = 512
	maxRefusals    = 10
)

var (
	errPrivateAddress = errors.New("it leads to a private address")
	// quiet drops net/http's complaints about clients that went away.
	quiet = log.New(io.Discard, "", 0)
)

// Proxy is a box's only way out. As an HTTP proxy it admits the allowed hosts;
// as a server it passes requests on to models, with the real key.
type Proxy struct {
	// URL is the proxy's address inside the box.
	URL string
	// DummyKey stands for each model's key, and is worthless anywhere else.
	DummyKey string

	allowed Allowlist
	dialer  net.Dialer
	plain   *httputil.ReverseProxy
	models  *http.ServeMux
	stop    func()

	mu      sync.Mutex
	refused []string
}

// ServeProxy answers at a box's listener until Close.
func ServeProxy(listener net.Listener, allowed Allowlist, models []Model) *Proxy {
	p := &Proxy{
		URL: "http://" + listener.Addr().String(), DummyKey: "harness-dummy-" + rand.Text(),
		allowed: allowed, models: http.NewServeMux(),
	}
	// Control sees the very address that is dialled, so a second look-up cannot differ.
	p.dialer = net.Dialer{Timeout: 30 * time.Second, Control: p.checkAddress}
	transport := &http.Transport{DialContext: p.dialer.DialContext, DisableCompression: true, IdleConnTimeout: time.Minute}
	p.plain = &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, ErrorHandler: p.failed, ErrorLog: quiet,
	}
	for _, model := range models {
		p.models.Handle("/"+model.Name+"/", model.handler(p.DummyKey))
	}

	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: quiet,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	p.stop = func() {
		cancel()
		server.Close()
		transport.CloseIdleConnections()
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

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method != http.MethodConnect && (!r.URL.IsAbs() || "http://"+r.URL.Host == p.URL):
		p.models.ServeHTTP(w, r)
	case !p.allowed.admits(target(r)):
		p.refuse(w, r, "it is not among the runner's allowed hosts")
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	default:
		p.plain.ServeHTTP(w, r)
	}
}

func target(r *http.Request) string {
	usual := "443"
	if r.URL.Scheme == "http" {
		usual = "80"
	}
	return net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), usual))
}

func (p *Proxy) checkAddress(_, address string, _ syscall.RawConn) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !p.allowed.mayDial(parsed) {
		return errPrivateAddress
	}
	return nil
}

func (p *Proxy) refuse(w http.ResponseWriter, r *http.Request, reason string) {
	host := target(r)
	p.mu.Lock()
	if len(p.refused) < maxRefusals && len(host) < 300 && !slices.Contains(p.refused, host) {
		p.refused = append(p.refused, host)
	}
	p.mu.Unlock()
	http.Error(w, fmt.Sprintf("the sandbox may not reach %s: %s", host, reason), http.StatusForbidden)
}

func (p *Proxy) failed(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, errPrivateAddress) {
		p.refuse(w, r, errPrivateAddress.Error())
		return
	}
	http.Error(w, err.Error(), http.StatusBadGateway)
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	remote, err := p.dialer.DialContext(r.Context(), "tcp", target(r))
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
		if tcp, ok := remote.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}()
	_, _ = io.Copy(client, remote)
}
