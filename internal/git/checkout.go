package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrNoCheckout means that a folder is not in a repository's working tree.
var ErrNoCheckout = errors.New("this folder is not in a git checkout")

// Checkout is a person's working tree, with their configuration, hooks and credentials.
type Checkout struct {
	*Repo
	// CommonDir is the .git folder that all worktrees of the repository share.
	CommonDir string
	// Remote names the one remote that is fetched from and pushed to. It is empty until the caller has chosen one.
	Remote string
	gitDir string
}

// OpenCheckout returns the working tree that holds dir. Its Dir is the top of that tree.
func OpenCheckout(ctx context.Context, dir string) (*Checkout, error) {
	if _, err := Installed(); err != nil {
		return nil, err
	}
	out, err := Open(dir).run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-dir")
	if failed, ok := errors.AsType[*Error](err); ok && (strings.Contains(failed.Stderr, "not a git repository") || strings.Contains(failed.Stderr, "work tree")) {
		return nil, ErrNoCheckout
	} else if err != nil {
		return nil, err
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 3 {
		return nil, fmt.Errorf("git gives %q as the paths of the checkout", out)
	}
	return &Checkout{Repo: Open(paths[0]), CommonDir: paths[1], gitDir: paths[2]}, nil
}

// Store is the repository for a Replayer, which also runs git in other folders. Close it.
func (c *Checkout) Store() *Repo { return c.withEnv("GIT_DIR=" + c.gitDir) }

// Branch is empty if HEAD is detached.
func (c *Checkout) Branch(ctx context.Context) (string, error) {
	ref, err := c.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Resolve returns the commit that rev names, or "" if there is none.
func (c *Checkout) Resolve(ctx context.Context, rev string) (string, error) {
	return c.optional(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
}

// Setting returns a value of git's configuration, or "".
func (c *Checkout) Setting(ctx context.Context, key string) (string, error) {
	return c.optional(ctx, "config", "--get", key)
}

// Configure sets a value for this repository alone.
func (c *Checkout) Configure(ctx context.Context, key, value string) error {
	_, err := c.run(ctx, "config", "--local", key, value)
	return err
}

// User is who git commits as here.
func (c *Checkout) User(ctx context.Context) (Committer, error) {
	identity, err := c.run(ctx, "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return Committer{}, fmt.Errorf("set git's user.name and user.email: %w", err)
	}
	name, rest, _ := strings.Cut(identity, " <")
	email, _, _ := strings.Cut(rest, ">")
	return Committer{Name: name, Email: email}, nil
}

// Change is a path that differs from HEAD, with the two letters of git status.
type Change struct {
	Code, Path string
}

// Untracked reports whether git does not know the path.
func (c Change) Untracked() bool { return c.Code == "??" }

// Status lists the changes, to paths only if any are given. It writes nothing.
func (c *Checkout) Status(ctx context.Context, paths ...string) ([]Change, error) {
	untracked := "--untracked-files=normal"
	if len(paths) > 0 {
		untracked = "--untracked-files=all"
	}
	out, err := c.withEnv("GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1").
		run(ctx, append([]string{"status", "--porcelain", "-z", "--no-renames", untracked, "--"}, paths...)...)
	var changes []Change
	for _, entry := range splitNUL(out) {
		changes = append(changes, Change{Code: entry[:2], Path: entry[3:]})
	}
	return changes, err
}

// Ignores reports whether git leaves a path out of commits. It does not if the path is tracked.
func (c *Checkout) Ignores(ctx context.Context, path string) (bool, error) {
	out, err := c.optional(ctx, "check-ignore", "--", path)
	return out != "", err
}

// Unfinished names a rebase, merge or the like that is under way, and the branch of a rebase.
func (c *Checkout) Unfinished() (operation, branch string, err error) {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisection"},
	} {
		if _, err := os.Stat(filepath.Join(c.gitDir, sign[0])); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", "", err
		}
		head, _ := os.ReadFile(filepath.Join(c.gitDir, sign[0], "head-name")) // only a rebase has one
		return sign[1], strings.TrimPrefix(strings.TrimSpace(string(head)), "refs/heads/"), nil
	}
	return "", "", nil
}

// CommitPaths commits those paths as they are on disk, and leaves all else that is staged.
func (c *Checkout) CommitPaths(ctx context.Context, message string, paths []string) error {
	ctx = atTerminal(ctx)
	literal := literally(paths)
	// The harness ends its lines with LF, whatever git would check out.
	const anyLineEnds = "core.safecrlf=false"
	// Unforced, git refuses an ignored file, and even a tracked one in a folder that is ignored.
	if _, err := c.run(ctx, append([]string{"-c", anyLineEnds, "add", "--force", "--"}, literal...)...); err != nil {
		return err
	}
	_, err := c.run(ctx, append([]string{"-c", anyLineEnds, "commit", "--quiet", "--only", "--message", message, "--"}, literal...)...)
	return err
}

// SwitchToNew makes a branch at a commit, or at HEAD if that is empty, and checks it out.
func (c *Checkout) SwitchToNew(ctx context.Context, branch, commit string) error {
	args := []string{"switch", "--quiet", "--no-track", "--no-overwrite-ignore", "--create", branch}
	if commit != "" {
		args = append(args, commit)
	}
	_, err := c.run(ctx, args...)
	return err
}

// SignAsUser writes some new commits again with the user's signature, if git is set to sign
// commits, and returns the id of the last. They are listed parents first, and there is at least one.
func (c *Checkout) SignAsUser(ctx context.Context, commits []Commit) (string, error) {
	head := commits[len(commits)-1].ID
	if signs, err := c.optional(ctx, "config", "--type=bool", "--get", "commit.gpgSign"); signs != "true" {
		return head, err
	}
	signed := map[string]string{}
	for _, commit := range commits {
		args := []string{"commit-tree", "--gpg-sign", commit.Tree}
		for _, parent := range commit.Parents {
			args = append(args, "-p", cmp.Or(signed[parent], parent))
		}
		name, address, _ := strings.Cut(strings.TrimSuffix(commit.Author(), ">"), "<")
		asAuthor := c.withEnv("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+address, "GIT_AUTHOR_DATE=@"+strings.TrimSpace(commit.author[len(commit.Author()):]))
		id, err := asAuthor.feed(atTerminal(ctx), commit.Message, args...)
		if err != nil {
			return "", err
		}
		signed[commit.ID] = id
	}
	return signed[head], nil
}
