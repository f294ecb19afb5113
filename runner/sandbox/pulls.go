package sandbox

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

// imageRegistries are what "registries" adds for the runner's own pulls of images:
// each registry, with its token service and the hosts to which it redirects. No box reaches them by that word.
var imageRegistries = []string{
	"index.docker.io", "registry-1.docker.io", "auth.docker.io", "production.cloudflare.docker.com", "production.cloudfront.docker.com",
	"docker-images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com",
	"ghcr.io", "pkg-containers.githubusercontent.com",
	"mcr.microsoft.com", ".data.mcr.microsoft.com",
	"quay.io", ".quay.io",
	"registry.gitlab.com", "gitlab.com", "cdn.registry.gitlab-static.net",
	"public.ecr.aws", "d2glxqk2uabbnd.cloudfront.net",
}

// ForPulls adds the hosts that only the runner may reach.
func (a Allowlist) ForPulls() (list Allowlist) {
	for _, allowed := range a {
		allowed.onlyPulls = false
		list = append(list, allowed)
	}
	return list
}

// A RefusedError is a host that an Allowlist does not admit.
type RefusedError struct{ Host, Reason string }

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the runner may not reach %s: %s", e.Host, e.Reason)
}

// Transport makes requests of the runner's own by the rules that hold for a box.
func (a Allowlist) Transport() *http.Transport {
	dialer := net.Dialer{Timeout: 30 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		if parsed, err := netip.ParseAddrPort(address); err != nil || !a.mayDial(parsed) {
			return &RefusedError{address, "it is a private address"}
		}
		return nil
	}}
	return &http.Transport{
		DialContext: dialer.DialContext, TLSHandshakeTimeout: 30 * time.Second, ResponseHeaderTimeout: time.Minute, IdleConnTimeout: time.Minute,
		Proxy: func(r *http.Request) (*url.URL, error) { return nil, a.Admit(r.URL) },
	}
}

// Admit returns a RefusedError for an address whose host is not on the list.
func (a Allowlist) Admit(address *url.URL) error {
	if !a.admits(target(&http.Request{URL: address})) {
		return &RefusedError{address.Host, "it is not among the allowed hosts"}
	}
	return nil
}
