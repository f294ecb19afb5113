package runner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/net/http/httpproxy"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// authorityFiles are the variables in which the runner's host names a company's certificates.
var authorityFiles = []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"}

// readNetwork learns what proxy the runner is behind, and which authorities it trusts. A user's own jobs need neither.
func (r *Runner) readNetwork() (err error) {
	if r.local {
		r.route, err = sandbox.NewRoute(httpproxy.Config{}, nil)
		return err
	}
	r.authorities, err = r.readAuthorities()
	if err != nil {
		return err
	}
	either := func(upper, lower string) string { return cmp.Or(r.getenv(upper), r.getenv(lower)) }
	r.route, err = sandbox.NewRoute(httpproxy.Config{
		HTTPProxy: either("HTTP_PROXY", "http_proxy"), HTTPSProxy: either("HTTPS_PROXY", "https_proxy"), NoProxy: either("NO_PROXY", "no_proxy"),
	}, r.authorities)
	return err
}

func (r *Runner) readAuthorities() (found sandbox.Authorities, err error) {
	for _, name := range authorityFiles {
		if file := r.getenv(name); file != "" {
			found, err = found.WithFile(file)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, dir := range slices.Concat(filepath.SplitList(r.getenv("SSL_CERT_DIR")), sandbox.AnchorFolders) {
		found = found.WithFolder(dir)
	}
	return found, nil
}

// trustAuthorities adds the variables by which the room's tools trust what the runner does.
func (r *room) trustAuthorities() error {
	runner, dir := r.space.runner, sandbox.AuthoritiesInside
	if !runner.settings.Sandboxed() {
		dir = r.path("tls")
		if err := runner.authorities.Write(dir, ""); err != nil {
			return err
		}
	}
	// What the operator passes stands, unless it names a file of the host's whose certificates are among these.
	passed := slicesx.Map(runner.passedEnv(), variableName)
	r.trustEnv = slices.DeleteFunc(runner.authorities.Env(dir), func(entry string) bool {
		name := variableName(entry)
		return slices.Contains(passed, name) && !slices.Contains(authorityFiles, name)
	})
	r.env = append(r.env, r.trustEnv...)
	return nil
}
