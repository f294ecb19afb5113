package scriptedtest

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The login of a Company's proxy, and how a URL spells it.
const (
	ProxyPassword = "pr0xy p@ss/word"
	proxyLogin    = "ci:pr0xy%20p%40ss%2Fword"
)

// A Company is a proxy with a login, which is the only way to some hosts under example.com, and the authority of their certificate.
type Company struct {
	// Proxy is the proxy's URL, with the login.
	Proxy string
	// Authority is in PEM.
	Authority string

	secure string
	hosts  *http.ServeMux
	mu     sync.Mutex
	asked  []string
}

// NewCompany starts the proxy on loopback. start is httptest's NewServer or NewTLSServer, for the proxy itself.
func NewCompany(t testing.TB, start func(http.Handler) *httptest.Server) *Company {
	c := &Company{hosts: http.NewServeMux()}
	secure, proxy := httptest.NewTLSServer(c.hosts), start(http.HandlerFunc(c.serve))
	t.Cleanup(secure.Close)
	t.Cleanup(proxy.Close)
	c.secure, c.Proxy = secure.Listener.Addr().String(), strings.Replace(proxy.URL, "//", "//"+proxyLogin+"@", 1)
	c.Authority = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	return c
}

// Host serves a name, with and without TLS.
func (c *Company) Host(name string, handler http.Handler) { c.hosts.Handle(name+"/", handler) }

// Asked lists the hosts that the proxy was asked for, sorted.
func (c *Company) Asked() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(c.asked)))
}

func (c *Company) serve(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	c.asked = append(c.asked, r.Host)
	c.mu.Unlock()
	_, known := c.hosts.Handler(r)
	switch {
	case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("ci:"+ProxyPassword)):
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect:
		c.tunnel(w)
	case known == "": // as in Squid's error pages, the request is quoted
		quoted, _ := httputil.DumpRequest(r, false)
		http.Error(w, string(quoted), http.StatusServiceUnavailable)
	default:
		r.Header.Del("Proxy-Authorization")
		c.hosts.ServeHTTP(w, r)
	}
}

func (c *Company) tunnel(w http.ResponseWriter) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	remote, err := net.Dial("tcp", c.secure) //nolint:noctx // It is on loopback.
	if err != nil {
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(remote, client)
		remote.Close()
	}()
	_, _ = io.Copy(client, remote)
}
