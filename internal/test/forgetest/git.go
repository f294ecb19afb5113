package forgetest

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Checkout is a clone that reaches its forge over HTTP.
type Checkout struct {
	// Credentials are sent with each request.
	Credentials forge.Credentials

	t   testing.TB
	dir string
}

// Clone makes a checkout that lasts as long as the test.
func Clone(t testing.TB, url string, credentials forge.Credentials) *Checkout {
	t.Helper()
	c := &Checkout{Credentials: credentials, t: t, dir: t.TempDir()}
	c.Git("clone", "--quiet", "--template=", url, ".")
	return c
}

// Try runs git, and returns all that it printed.
func (c *Checkout) Try(args ...string) (string, error) { return c.Run("git", args...) }

// Run is Try for any program.
func (c *Checkout) Run(program string, args ...string) (string, error) {
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir = c.dir
	basic := base64.StdEncoding.EncodeToString([]byte(c.Credentials.Username + ":" + c.Credentials.Password))
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true", "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Basic " + basic,
		"GIT_CONFIG_KEY_1=maintenance.auto", "GIT_CONFIG_VALUE_1=false",
		"GIT_AUTHOR_NAME=writer", "GIT_AUTHOR_EMAIL=writer@forge.invalid", "GIT_COMMITTER_NAME=writer", "GIT_COMMITTER_EMAIL=writer@forge.invalid",
	}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// Git is Try for what must succeed.
func (c *Checkout) Git(args ...string) string {
	c.t.Helper()
	out, err := c.Try(args...)
	require.NoError(c.t, err, "git %s: %s", strings.Join(args, " "), out)
	return out
}

// Commit writes a file and commits it on the current branch.
func (c *Checkout) Commit(file, content string) string {
	c.t.Helper()
	path := filepath.Join(c.dir, file)
	require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(c.t, os.WriteFile(path, []byte(content), 0o600))
	c.Git("add", file)
	c.Git("commit", "--quiet", "--message", "Write "+file)
	return c.Git("rev-parse", "HEAD")
}
