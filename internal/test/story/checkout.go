package story

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

// Checkout is a writer's clone.
type Checkout struct {
	story  *Story
	origin *standin.Repo
	Path   string
	// AuthorDate is the same for all commits unless a story changes it. That is
	// the hardest case, since a date then tells no commit from another.
	AuthorDate string
}

func (s *Story) Clone(origin *standin.Repo) *Checkout {
	s.T.Helper()
	path, err := os.MkdirTemp(s.Dir, "checkout-")
	s.Must(err)
	c := &Checkout{story: s, origin: origin, Path: path, AuthorDate: "1700000000 +0000"}
	c.Git("clone", "--quiet", "--template=", origin.Path, ".")
	return c
}

func (c *Checkout) Try(stdin, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.Stdin = c.Path, strings.NewReader(stdin)
	cmd.Env = c.environment()
	out, err := cmd.CombinedOutput()
	return strings.TrimSuffix(string(out), "\n"), err
}

func (c *Checkout) environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.story.Dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true", "GIT_AUTHOR_DATE=" + c.AuthorDate,
		"GIT_AUTHOR_NAME=writer", "GIT_AUTHOR_EMAIL=writer@example.com", "GIT_COMMITTER_NAME=writer", "GIT_COMMITTER_EMAIL=writer@example.com",
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false", "GIT_CONFIG_KEY_1=core.quotePath", "GIT_CONFIG_VALUE_1=false"}
}

func (c *Checkout) Git(args ...string) string { c.story.T.Helper(); return c.Feed("", args...) }

func (c *Checkout) Feed(stdin string, args ...string) string {
	c.story.T.Helper()
	out, err := c.Try(stdin, "git", args...)
	require.NoError(c.story.T, err, "git %s\n%s", strings.Join(args, " "), out)
	return out
}

func (c *Checkout) Branch(name, from string) {
	c.story.T.Helper()
	c.Git("switch", "--quiet", "--no-track", "--create", name, from)
}

func (c *Checkout) On(branch string) { c.story.T.Helper(); c.Git("switch", "--quiet", branch) }

// CatchUp puts a branch where the forge has it.
func (c *Checkout) CatchUp(branch string) {
	c.story.T.Helper()
	c.Git("fetch", "--quiet")
	c.Git("switch", "--quiet", "--force-create", branch, "origin/"+branch)
}

// Write takes pairs of a path and its content, and stages them. No content deletes the file.
func (c *Checkout) Write(files ...string) {
	c.story.T.Helper()
	for ; len(files) > 0; files = files[2:] {
		path := filepath.Join(c.Path, files[0])
		if files[1] == "" {
			c.story.Must(os.Remove(path))
			continue
		}
		c.story.Must(os.MkdirAll(filepath.Dir(path), 0o755))
		c.story.Must(os.WriteFile(path, []byte(files[1]), 0o644))
	}
	c.Git("add", "--all")
}

func (c *Checkout) Commit(subject string, files ...string) {
	c.story.T.Helper()
	c.Write(files...)
	c.Git("commit", "--quiet", "--allow-empty", "--message", subject)
}

func (c *Checkout) Amend(files ...string) {
	c.story.T.Helper()
	c.Write(files...)
	c.Git("commit", "--quiet", "--amend", "--no-edit")
}

func (c *Checkout) Push(branches ...string) {
	c.story.T.Helper()
	c.Git(append([]string{"push", "--quiet", "--force", "--set-upstream", "origin"}, branches...)...)
	c.story.Must(c.origin.Notice(c.story.Writer))
}

var ShellBlock = regexp.MustCompile("(?s)```sh\n(.*?)\n```")

// Paste runs the nth block of commands in a comment, as a person would.
func (c *Checkout) Paste(comment string, n int) (string, error) {
	c.story.T.Helper()
	blocks := ShellBlock.FindAllStringSubmatch(comment, -1)
	require.Greater(c.story.T, len(blocks), n, "the blocks of commands in:\n%s", comment)
	out, err := c.Try("", "sh", "-c", blocks[n][1])
	c.story.Must(c.origin.Notice(c.story.Writer))
	return out, err
}
