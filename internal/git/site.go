package git

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/weburl"
)

// A Site is the address under which a forge has its repositories, with a slash at its end.
type Site string

// SiteOf takes a repository's name off its URL.
func SiteOf(cloneURL, name string) (Site, bool) {
	whole := strings.TrimSuffix(cloneURL, ".git")
	cut := max(0, len(whole)-len(name))
	return Site(whole[:cut]), strings.EqualFold(whole[cut:], name) && strings.HasSuffix(whole[:cut], "/")
}

// URL is where git finds a repository.
func (s Site) URL(name string) string { return string(s) + name + ".git" }

var (
	scpLike  = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):/?([^/].*)$`)
	repoName = regexp.MustCompile(`^\.?\w[\w.+-]*(/[.-]?\w[\w.+-]*)+$`)
)

// Name tells which of the site's repositories an address in the repository called from stands for, if any.
func (s Site) Name(from, address string) (name string, ok bool) {
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		name = path.Join(from, address)
	} else {
		name = s.pathOf(scpLike.ReplaceAllString(address, "ssh://$1/$2"))
	}
	name = strings.TrimSuffix(strings.TrimRight(name, "/"), ".git")
	return name, repoName.MatchString(name)
}

// pathOf is empty for the URL of another site.
func (s Site) pathOf(address string) string {
	site, siteErr := url.Parse(strings.ToLower(string(s)))
	target, err := url.Parse(address)
	if siteErr != nil || err != nil {
		return ""
	}
	host := strings.ToLower(target.Hostname())
	switch target.Scheme {
	case "http", "https":
		rest, isBelow := strings.CutPrefix(target.Path, site.Path)
		if isBelow && strings.TrimPrefix(host, "www.") == strings.TrimPrefix(site.Hostname(), "www.") && weburl.Port(target) == weburl.Port(site) {
			return rest
		}
	case "ssh", "git+ssh", "git":
		// These have a port of their own, and on GitHub and GitLab a second name, for port 443.
		if slices.Contains([]string{site.Hostname(), "ssh." + site.Hostname(), "altssh." + site.Hostname()}, host) {
			return strings.TrimPrefix(target.Path, "/")
		}
	}
	return ""
}
