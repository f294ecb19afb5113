package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
	"github.com/agentharness/agent-harness/internal/run/briefing"
)

// errNoForge means that the checkout has no remote on a known forge, or no token for it.
var errNoForge = errors.New("the forge cannot be asked")

// pullReader is all that most commands in a checkout ask of a forge.
type pullReader interface {
	briefing.PullReader
	OpenPulls(ctx context.Context) ([]forge.Pull, error)
	PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error)
	PullsUpdatedSince(ctx context.Context, since time.Time) ([]forge.Pull, error)
}

// Forge returns a client for the remote, at the cost of one request.
func (c *Checkout) Forge(ctx context.Context) (forge.Client, error) {
	if len(c.remotes) == 0 {
		return nil, fmt.Errorf("%w: there is no remote", errNoForge)
	} else if err := c.requireRemote(); err != nil {
		return nil, err
	}
	urls, err := c.Git.RemoteURLs(ctx)
	if err != nil {
		return nil, err
	}
	to, err := findAccess(urls, c.Config.VCS, os.Getenv)
	if err != nil {
		return nil, err
	}
	host, err := to.provider.Connect(forge.Login{Address: to.address, Token: to.token})
	if err != nil {
		return nil, err
	}
	repo, err := host.Repo(ctx, to.repo)
	if err != nil {
		return nil, err
	}
	return host.Client(repo), nil
}

// access is where to ask about which repository, and with what.
type access struct {
	provider             forge.Provider
	address, repo, token string
}

// findAccess gives no address but that of the remote's host or its API, since the
// settings come with the repository and could name any.
func findAccess(remoteURLs []string, vcs config.VCS, getenv func(string) string) (access, error) {
	at, ok := parseRemote(remoteURLs)
	if !ok {
		return access{}, fmt.Errorf("%w: the remote is not on a forge", errNoForge)
	}
	p, ok := at.provider(vcs, getenv)
	if !ok {
		return access{}, fmt.Errorf("%w: set vcs.provider in %s to say which kind %s is", errNoForge, config.RepoFile, at.Hostname())
	}
	to := access{provider: p, address: cmp.Or(vcs.APIURL, at.defaultAPI(p))}
	variables := append([]string{p.TokenSetting}, p.TokenVariables...)
	if server := getenv(p.AddressSetting); at.serves(server) {
		to.address = cmp.Or(vcs.APIURL, server)
	} else if server != "" {
		variables = p.TokenVariables
	}
	to.token = strings.TrimSpace(os.Expand(vcs.Token, getenv))
	for _, name := range variables {
		to.token = cmp.Or(to.token, strings.TrimSpace(getenv(name)))
	}
	if to.token == "" {
		if named := variableName.FindStringSubmatch(vcs.Token); named != nil {
			return access{}, fmt.Errorf("%w without a token: vcs.token names %s, which is not set", errNoForge, named[1])
		}
		return access{}, fmt.Errorf("%w without a token: set %s", errNoForge, p.TokenVariables[0])
	}
	if !at.serves(to.address) {
		return access{}, fmt.Errorf("the token was not sent: vcs.apiUrl in %s is %s, but the remote is at %s, and a token goes only to that host or its API",
			config.RepoFile, to.address, at.Host)
	}
	to.address = strings.TrimRight(to.address, "/")
	to.repo = at.repoName(p, to.address)
	return to, nil
}

var (
	variableName = regexp.MustCompile(`\$\{?(\w+)`)
	scpAddress   = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):([^/].*|/[^/].*)$`)
)

// remoteURL is the address of a remote that is on some host.
type remoteURL struct{ *url.URL }

func parseRemote(addresses []string) (remoteURL, bool) {
	for _, address := range addresses {
		if scp := scpAddress.FindStringSubmatch(address); scp != nil {
			address = "ssh://" + scp[1] + "/" + scp[2]
		}
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
			at := remoteURL{parsed}
			at.Host = strings.ToLower(at.Host)
			if !at.overHTTP() {
				at.Host = webHost(at.Hostname())
			}
			return at, true
		}
	}
	return remoteURL{}, false
}

// webHost undoes a forge's own name for SSH on port 443.
func webHost(sshHost string) string {
	for _, p := range providers.All {
		if host, ok := p.SSHHosts[sshHost]; ok {
			return host
		}
	}
	return sshHost
}

func (o remoteURL) overHTTP() bool { return o.Scheme == "http" || o.Scheme == "https" }

// serves reports whether an address is the remote's own, and no less private.
// SSH tells nothing of the web's port, so there any port will do.
func (o remoteURL) serves(address string) bool {
	api, err := url.Parse(address)
	if err != nil || (api.Scheme != "https" && (api.Scheme != "http" || o.Scheme != "http")) {
		return false
	}
	host := strings.ToLower(api.Hostname())
	return (host == o.Hostname() || host == "api."+o.Hostname()) && (!o.overHTTP() || weburl.Port(api) == weburl.Port(o.URL))
}

func (o remoteURL) provider(vcs config.VCS, getenv func(string) string) (forge.Provider, bool) {
	for _, fits := range []func(forge.Provider) bool{
		func(p forge.Provider) bool { return string(p.Kind) == vcs.Provider },
		func(p forge.Provider) bool { return o.serves(getenv(p.AddressSetting)) },
		func(p forge.Provider) bool {
			return slices.ContainsFunc(p.HostWords, func(word string) bool { return strings.Contains(o.Host, word) })
		},
		func(p forge.Provider) bool { return p.LoginAtAPI && strings.Contains(vcs.APIURL, p.APIPath) },
	} {
		if i := slices.IndexFunc(providers.All, fits); i >= 0 {
			return providers.All[i], true
		}
	}
	return forge.Provider{}, false
}

func (o remoteURL) defaultAPI(p forge.Provider) string {
	if p.HasAPIHost != nil && p.HasAPIHost(o.Host) {
		return "https://api." + o.Host
	}
	web := url.URL{Scheme: "https", Host: o.Host}
	if o.overHTTP() {
		web.Scheme = o.Scheme
	}
	if parts := o.parts(); !p.NestedNames && o.overHTTP() && len(parts) > 2 {
		web.Path = strings.Join(parts[:len(parts)-2], "/")
	}
	if p.LoginAtAPI {
		return web.String() + p.APIPath
	}
	return web.String()
}

func (o remoteURL) parts() []string {
	return strings.Split(strings.TrimSuffix(strings.Trim(o.Path, "/"), ".git"), "/")
}

// repoName leaves out the folder that the forge is served under.
func (o remoteURL) repoName(p forge.Provider, address string) string {
	parts := o.parts()
	if !p.NestedNames {
		return strings.Join(parts[max(len(parts)-2, 0):], "/")
	}
	name := strings.Join(parts, "/")
	if api, err := url.Parse(strings.TrimSuffix(address, p.APIPath)); err == nil && o.overHTTP() && api.Path != "" {
		name = strings.TrimPrefix(name, strings.Trim(api.Path, "/")+"/")
	}
	return name
}
