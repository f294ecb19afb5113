package sandbox

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// registries is what the word "registries" stands for in an allowlist.
var registries = []string{
	"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com",
	"pypi.org", "files.pythonhosted.org",
	"proxy.golang.org", "sum.golang.org",
	"crates.io", "index.crates.io", "static.crates.io",
	"rubygems.org", "index.rubygems.org",
	"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org",
	"api.nuget.org", "repo.packagist.org", "repo.hex.pm", "pub.dev",
}

// Allowlist says where a box may connect to. The zero value allows nothing.
type Allowlist []destination

// destination has a name or a network. Port 0 stands for 80 and 443.
type destination struct {
	name    string // starts with a dot if it stands for all below a domain
	network netip.Prefix
	port    uint16
	// onlyPulls keeps it from boxes.
	onlyPulls bool
}

var hostPattern = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// ParseAllowlist reads entries such as example.com, *.example.com,
// 10.0.0.7:8080, 10.0.0.0/24 and "registries".
func ParseAllowlist(entries []string) (Allowlist, error) {
	var list Allowlist
	for _, entry := range entries {
		entry = strings.ToLower(strings.TrimSpace(entry))
		switch entry {
		case "", "none":
		case "registries":
			for _, name := range registries {
				list = append(list, destination{name: name})
			}
			for _, name := range imageRegistries {
				list = append(list, destination{name: name, onlyPulls: true})
			}
		default:
			allowed, ok := parseDestination(entry)
			if !ok {
				return nil, fmt.Errorf("the allowed host %q must be a host, *.domain, address or network, with an optional :port and no scheme or path", entry)
			}
			list = append(list, allowed)
		}
	}
	return list, nil
}

func parseDestination(entry string) (allowed destination, ok bool) {
	if host, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return allowed, false
		}
		entry, allowed.port = host, uint16(number)
	}
	if address, err := netip.ParseAddr(strings.Trim(entry, "[]")); err == nil {
		address = address.Unmap()
		allowed.network = netip.PrefixFrom(address, address.BitLen())
		return allowed, true
	}
	if network, err := netip.ParsePrefix(entry); err == nil {
		allowed.network = network
		return allowed, true
	}
	entry = strings.TrimSuffix(entry, ".")
	allowed.name = strings.TrimPrefix(entry, "*")
	return allowed, hostPattern.MatchString(entry)
}

func (d destination) hasPort(port uint16) bool {
	return port == d.port || d.port == 0 && (port == 80 || port == 443)
}

// admits reports whether a client may ask for host:port.
func (a Allowlist) admits(target string) bool {
	if address, err := netip.ParseAddrPort(target); err == nil {
		return a.lists(address)
	}
	asked, ok := parseDestination(strings.ToLower(target))
	if !ok || asked.port == 0 || asked.name == "" || asked.name[0] == '.' {
		return false
	}
	return slices.ContainsFunc(a, func(d destination) bool {
		return !d.onlyPulls && d.hasPort(asked.port) && (d.name == asked.name || strings.HasPrefix(d.name, ".") && strings.HasSuffix(asked.name, d.name))
	})
}

// mayDial reports whether an admitted name may lead to this address. Whoever
// controls a name's records could otherwise point it into the runner's network.
func (a Allowlist) mayDial(address netip.AddrPort) bool {
	return isPublic(address.Addr()) || a.lists(address)
}

func (a Allowlist) lists(address netip.AddrPort) bool {
	return slices.ContainsFunc(a, func(d destination) bool {
		return d.network.Contains(address.Addr().Unmap()) && d.hasPort(address.Port())
	})
}

var (
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// unrouted lists what netip counts as global, though it is not on the internet.
	unrouted = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("::/96"),
		netip.MustParsePrefix("64:ff9b:1::/48"),
		netip.MustParsePrefix("2002::/16"),
		netip.MustParsePrefix("fec0::/10"),
	}
)

func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(unrouted, func(network netip.Prefix) bool { return network.Contains(address) })
}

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
