// Package checkout is what the commands do in a person's checkout, with no server.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// Checkout is a working tree and its settings.
type Checkout struct {
	Root   string
	Git    *git.Checkout
	Config config.Repo
	// Trunk is the main branch: the one in the settings if it exists, or else the remote's default.
	Trunk string

	dir       string // where the command was given
	files     *os.Root
	configErr error
	// remotes are all that the repository has, and remoteFlag is set if the user has named one.
	remotes    []string
	remoteFlag bool
	// forgeTrunks are the trunks that only the forge tells of, once it has been asked.
	forgeTrunks []string
	notes       io.Writer
	noted       map[string]bool
}

// Open finds the checkout around dir. Warnings go to notes.
func Open(ctx context.Context, dir string, notes io.Writer) (*Checkout, error) {
	c, err := OpenAnyway(ctx, dir, notes)
	switch {
	case err != nil:
		return nil, err
	case errors.Is(c.configErr, config.ErrForeignFile):
		c.warnf("%v. Until then the defaults apply.", c.configErr)
	case c.configErr != nil:
		return nil, errors.Join(c.configErr, c.Close())
	}
	return c, nil
}

// OpenAnyway is Open for the commands that report a fault in the settings themselves.
func OpenAnyway(ctx context.Context, dir string, notes io.Writer) (*Checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	repo, err := git.OpenCheckout(ctx, dir)
	if err != nil {
		return nil, err
	}
	c := &Checkout{Root: repo.Dir, Git: repo, dir: dir, notes: notes, noted: map[string]bool{}}
	c.files, err = os.OpenRoot(c.Root)
	if err != nil {
		return nil, err
	}
	data, unreadable := readLimited(c.files.Open, config.RepoFile)
	c.Config, c.configErr = config.ParseRepo(data)
	if unreadable != nil && !errors.Is(unreadable, fs.ErrNotExist) {
		c.configErr = unreadable
	}
	if err := c.UseRemote(ctx, ""); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close ends git's helper processes.
func (c *Checkout) Close() error {
	return errors.Join(c.Git.Close(), c.files.Close())
}

// readLimited also reads a pipe, whose size cannot be known beforehand.
func readLimited(open func(string) (*os.File, error), name string) ([]byte, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, document.MaxBytes+1))
	if len(data) > document.MaxBytes {
		return nil, document.Errorf(name, 0, "the file is too large; the limit is %d MiB", document.MaxBytes>>20)
	}
	return data, err
}

func (c *Checkout) findTrunk(ctx context.Context) (string, error) {
	heads, err := c.heads(ctx)
	if err != nil || heads.has(c.Config.Branches.MainBranch) {
		return c.Config.Branches.MainBranch, err
	}
	atRemote, err := c.Git.RemoteDefault(ctx)
	usual := slices.DeleteFunc([]string{atRemote, "master", "trunk", "develop"}, func(name string) bool { return !heads.has(name) })
	return cmp.Or(append(usual, c.Config.Branches.MainBranch)...), err
}

// IsTrunk reports whether a branch is one that is never rewritten or pushed to.
func (c *Checkout) IsTrunk(branch string) bool {
	return branch == c.Trunk || c.Config.IsTrunk(branch) || slices.Contains(c.forgeTrunks, branch)
}

// heads is the branches here and, as of the last fetch, at the remote.
type heads struct {
	local, remote map[string]string
}

func (c *Checkout) heads(ctx context.Context) (h heads, err error) {
	h.local, err = c.Git.Branches(ctx)
	if err == nil {
		h.remote, err = c.Git.RemoteBranches(ctx)
	}
	return h, err
}

func (h heads) has(branch string) bool { return h.of(branch) != "" }

// of prefers the local branch.
func (h heads) of(branch string) string { return cmp.Or(h.local[branch], h.remote[branch]) }

// stateDir is a folder under .git for the harness's own files, shared by all worktrees.
func (c *Checkout) stateDir() (string, error) {
	dir := filepath.Join(c.Git.CommonDir, "harness")
	return dir, os.MkdirAll(dir, 0o700)
}

// lock waits until no other command is changing this repository. It is not
// re-entrant, and the system releases it if the process dies.
func (c *Checkout) lock(ctx context.Context) (unlock func(), err error) {
	dir, err := c.stateDir()
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	const poll = 20 * time.Millisecond
	notice := time.AfterFunc(time.Second, func() { fmt.Fprintln(c.notes, "Waiting for another harness command in this repository.") })
	defer notice.Stop()
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return nil, fmt.Errorf("lock the repository: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

// warnf says each thing once.
func (c *Checkout) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !c.noted[text] {
		c.noted[text] = true
		warn(c.notes, text)
	}
}

func warn(notes io.Writer, text string) {
	fmt.Fprintln(notes, "warning:", Printable(text))
}

// idleBranch returns the current branch, unless git is in the middle of something.
func (c *Checkout) idleBranch(ctx context.Context) (string, error) {
	if operation, _, err := c.Git.Unfinished(); err != nil {
		return "", err
	} else if operation != "" {
		return "", refusal.Errorf("A %s is under way here. Finish or abort it first.", operation)
	}
	return c.Git.Branch(ctx)
}

func (c *Checkout) branchToCommitTo(ctx context.Context) (string, error) {
	branch, err := c.idleBranch(ctx)
	if branch == "" && err == nil {
		err = refusal.Errorf("No branch is checked out. Switch to one first.")
	}
	return branch, err
}
