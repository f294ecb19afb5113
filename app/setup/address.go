package setup

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const maxHostName = 253

var (
	hostName = regexp.MustCompile(`^(\w([\w-]{0,61}\w)?\.)*\w([\w-]{0,61}\w)?\.?$`)
	// numericEnd tells a broken IP address from a name.
	numericEnd = regexp.MustCompile(`(^|\.)\d+\.?$`)
)

// PublicURL cleans the address at which others reach a server. An empty one stays so.
func PublicURL(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return "", nil
	}
	address, ok := parseAddress(typed)
	if !ok || strings.ContainsAny(typed, "?#()") {
		return "", errors.New("the public address is not a plain web address; write it as https://harness.example.com")
	}
	root, _, _ := strings.Cut(address.EscapedPath(), "/webhooks/")
	return address.Scheme + "://" + address.Host + strings.TrimRight(root, "/"), nil
}

// parseAddress takes a web address, whose https:// may be left out.
func parseAddress(typed string) (*url.URL, bool) {
	if strings.ContainsFunc(typed, unicode.IsSpace) || strings.ContainsAny(typed, `<>"\`) || strings.Count(typed, "://") > 1 {
		return nil, false
	}
	if !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	address, err := url.Parse(typed)
	if err != nil {
		return nil, false
	}
	return address, isScheme(address.Scheme) && address.User == nil && isHost(address.Hostname()) && hasUsablePort(address)
}

func isScheme(word string) bool { return word == "http" || word == "https" }

func isHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Zone() == ""
	}
	// A scheme that has lost its colon or a slash would pass for a host.
	return len(host) <= maxHostName && hostName.MatchString(host) && !numericEnd.MatchString(host) && !isScheme(strings.ToLower(host))
}

func hasUsablePort(address *url.URL) bool {
	if address.Port() == "" {
		return !strings.HasSuffix(address.Host, ":")
	}
	port, err := strconv.ParseUint(address.Port(), 10, 16)
	return err == nil && port > 0
}

func isPrivate(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return !ip.IsGlobalUnicast() || ip.IsPrivate()
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".localhost") || strings.HasSuffix(host, ".local") || strings.HasSuffix(host, ".internal")
}
