package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
)

// lookUpTime is short, since behind a proxy there is often no DNS for the internet.
const lookUpTime = 3 * time.Second

// A RefusedError is a host that an Allowlist does not admit.
type RefusedError struct{ Host, Reason string }

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the runner may not reach %s: %s", e.Host, e.Reason)
}

const privateAddressReason = "it leads to a private address"

// Admit returns a RefusedError for an address whose host is not on the list.
func (a Allowlist) Admit(address *url.URL) error {
	if !a.admits(hostAndPort(address)) {
		return &RefusedError{address.Host, "it is not among the allowed hosts"}
	}
	return nil
}

func hostAndPort(address *url.URL) string {
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), proxyPorts[address.Scheme], "443"))
}

// A Gate is a Route that leads only to allowed hosts.
type Gate struct {
	route   *Route
	allowed Allowlist
	dialer  net.Dialer
	// These are two, so that the proxy's own address is open only to what goes through it.
	direct, proxied *http.Transport
}

// Restrict makes a Gate. maxWait is how long an answer may take to begin, if it is not zero.
func (r *Route) Restrict(allowed Allowlist, maxWait time.Duration) *Gate {
	g := &Gate{route: r, allowed: allowed}
	// Control sees the very address that is dialled, so a second look-up cannot differ.
	g.dialer = net.Dialer{Timeout: dialTime, Control: func(_, address string, _ syscall.RawConn) error {
		if parsed, err := netip.ParseAddrPort(address); err != nil || !allowed.mayDial(parsed) {
			return &RefusedError{address, privateAddressReason}
		}
		return nil
	}}
	g.direct, g.proxied = r.newTransport(&g.dialer), r.newProxiedTransport()
	for _, transport := range []*http.Transport{g.direct, g.proxied} {
		transport.DisableCompression, transport.ResponseHeaderTimeout = true, maxWait
	}
	return g
}

// RoundTrip fails with a RefusedError for what is not allowed.
func (g *Gate) RoundTrip(request *http.Request) (*http.Response, error) {
	via, err := g.choose(request.Context(), request.URL)
	switch {
	case err != nil:
		return nil, err
	case via == nil:
		return g.direct.RoundTrip(request)
	}
	return g.route.send(g.proxied, request)
}

// dial opens a connection for a box's CONNECT.
func (g *Gate) dial(ctx context.Context, target string) (net.Conn, error) {
	address := &url.URL{Scheme: "https", Host: target}
	if address.Port() == "80" {
		address.Scheme = "http"
	}
	via, err := g.choose(ctx, address)
	switch {
	case err != nil:
		return nil, err
	case via == nil:
		return g.dialer.DialContext(ctx, "tcp", target)
	}
	return g.route.tunnel(ctx, via, target)
}

// choose returns the proxy for an allowed address, or nil.
func (g *Gate) choose(ctx context.Context, address *url.URL) (*url.URL, error) {
	if err := g.allowed.Admit(address); err != nil {
		return nil, err
	}
	via, err := g.route.proxyFor(address)
	if via == nil {
		return nil, err
	}
	// A proxy has rules on names, so it must be given the name. One that only it can resolve is its to judge.
	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	found, _ := g.route.lookUp(ctx, "ip", address.Hostname())
	_, port, _ := net.SplitHostPort(hostAndPort(address))
	if slices.ContainsFunc(found, func(ip netip.Addr) bool {
		parsed, err := netip.ParseAddrPort(net.JoinHostPort(ip.String(), port))
		return err != nil || !g.allowed.mayDial(parsed)
	}) {
		return nil, &RefusedError{address.Host, privateAddressReason}
	}
	return via, nil
}

func (g *Gate) close() {
	g.direct.CloseIdleConnections()
	g.proxied.CloseIdleConnections()
}
