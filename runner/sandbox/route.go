package sandbox

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

const dialTime = 30 * time.Second

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// A Route is the runner's way out: direct, or through a company's proxy. As a RoundTripper it leads
// anywhere, so it is for the addresses that the operator set. Within limits it.
type Route struct {
	proxyFor func(*url.URL) (*url.URL, error)
	logins   []string
	lookUp   func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// roots gives nil for the system's. Reading those would slow the start, so both are made at their first use.
	roots     func() *x509.CertPool
	transport func() *http.Transport
}

// NewRoute trusts the authorities besides the system's.
func NewRoute(proxies httpproxy.Config, trusted Authorities) (*Route, error) {
	r := &Route{roots: sync.OnceValue(trusted.pool), lookUp: net.DefaultResolver.LookupNetIP}
	for name, address := range map[string]*string{"HTTP_PROXY": &proxies.HTTPProxy, "HTTPS_PROXY": &proxies.HTTPSProxy} {
		*address = strings.TrimSpace(*address)
		if *address == "" {
			continue
		}
		if !strings.Contains(*address, "://") {
			*address = "http://" + *address
		}
		// The library would go direct without a word. The value is not quoted, since it may hold a password.
		via, err := url.Parse(*address)
		if err != nil || via.Hostname() == "" || proxyPorts[via.Scheme] == "" || via.User == nil && strings.Contains(*address, "@") {
			return nil, fmt.Errorf("%s must be an address such as http://user:password@proxy.example.com:3128, with any of / ? # %% in the login percent-encoded", name)
		}
		if password, isSet := via.User.Password(); isSet {
			r.logins = append(r.logins, via.User.String(), basicLogin(via), password)
		} else if via.User != nil { // a token, or else a mere name, which is no secret by itself
			r.logins = append(r.logins, via.User.String()+"@"+via.Host, basicLogin(via))
		}
	}
	r.proxyFor = proxies.ProxyFunc()
	r.transport = sync.OnceValue(r.newProxiedTransport)
	return r, nil
}

func (r *Route) newProxiedTransport() *http.Transport {
	transport := r.newTransport(&net.Dialer{Timeout: dialTime})
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return r.proxyFor(request.URL) }
	transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, request *http.Request, response *http.Response) error {
		return tunnelError(request.Host, response)
	}
	return transport
}

func (r *Route) newTransport(dialer *net.Dialer) *http.Transport {
	return &http.Transport{
		DialContext: dialer.DialContext, TLSClientConfig: &tls.Config{RootCAs: r.roots()}, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: dialTime, IdleConnTimeout: time.Minute,
	}
}

// Logins returns each form of the proxies' logins, which no job may see.
func (r *Route) Logins() []string { return slices.Clone(r.logins) }

func basicLogin(via *url.URL) string {
	password, _ := via.User.Password()
	return base64.StdEncoding.EncodeToString([]byte(via.User.Username() + ":" + password))
}

// A deniedError is the answer of a company's proxy that does not pass a request on. It has none of the proxy's own words.
type deniedError struct {
	host   string
	status int
}

func (e *deniedError) Error() string {
	words := fmt.Sprintf("the proxy that the runner is behind answered %d %s for %s", e.status, http.StatusText(e.status), e.host)
	if e.status == http.StatusProxyAuthRequired {
		words += "; check the login in the runner's HTTPS_PROXY and HTTP_PROXY"
	}
	return words
}

func tunnelError(host string, response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return &deniedError{host, response.StatusCode}
	}
	return nil
}

// RoundTrip keeps the proxy's login out of the answer.
func (r *Route) RoundTrip(request *http.Request) (*http.Response, error) {
	return r.send(r.transport(), request)
}

func (r *Route) send(transport *http.Transport, request *http.Request) (*http.Response, error) {
	via, _ := r.proxyFor(request.URL) // it fails only under CGI
	if via == nil || request.URL.Scheme != "http" {
		return transport.RoundTrip(request)
	}
	// Without a tunnel, the login is in the request itself, and a proxy quotes that for TRACE and in its error pages.
	if strings.EqualFold(request.Method, http.MethodTrace) || strings.EqualFold(request.Method, "TRACK") {
		return nil, fmt.Errorf("%s does not go through the proxy that the runner is behind", request.Method)
	}
	response, err := transport.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusProxyAuthRequired:
		response.Body.Close()
		return nil, &deniedError{request.URL.Host, response.StatusCode}
	case via.User != nil && response.StatusCode >= http.StatusBadRequest:
		login := strings.TrimRight(basicLogin(via), "=")
		password, _ := via.User.Password()
		conceal(response, "[redacted]", login, url.QueryEscape(login), password)
	}
	return response, nil
}

// tunnel connects to host:port through a proxy.
func (r *Route) tunnel(ctx context.Context, via *url.URL, target string) (_ net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	var dialer proxy.ContextDialer = new(net.Dialer)
	switch via.Scheme {
	case "https":
		dialer = &tls.Dialer{Config: &tls.Config{RootCAs: r.roots()}}
	case "socks5", "socks5h":
		socks, err := proxy.FromURL(via, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", target) //nolint:forcetypeassert // That of SOCKS is one.
	}
	conn, err := dialer.DialContext(ctx, "tcp", hostAndPort(via))
	if err != nil {
		return nil, fmt.Errorf("the proxy that the runner is behind: %w", err)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+basicLogin(via))
	}
	answer := bufio.NewReader(conn)
	if err := connect(request, conn, answer); err != nil {
		conn.Close()
		return nil, err
	}
	return &tunnelConn{conn, answer}, nil
}

func connect(request *http.Request, conn net.Conn, answer *bufio.Reader) error {
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(answer, request) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return fmt.Errorf("the proxy that the runner is behind gave no answer in HTTP for %s", request.Host)
	}
	return tunnelError(request.Host, response)
}

// A tunnelConn keeps what the far end sent right behind the proxy's answer.
type tunnelConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *tunnelConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *tunnelConn) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
