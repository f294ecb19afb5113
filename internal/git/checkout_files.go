package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// UpdateFiles takes the index and the files from one commit to another, as a
// switch of branches would: it keeps local changes, or fails and changes nothing.
func (c *Checkout) UpdateFiles(ctx context.Context, span Span, dryRun bool) error {
	// With -q, git would not say that the index is locked.
	if _, err := c.optional(ctx, "update-index", "--refresh"); err != nil {
		return err
	}
	if err := c.checkIgnoredSurvive(ctx, span); err != nil {
		return err
	}
	args := []string{"read-tree", "-m", "-u"}
	if dryRun {
		args = append(args, "--dry-run")
	}
	_, err := c.run(atTerminal(ctx), append(args, span.From, span.To)...)
	return err
}

// checkIgnoredSurvive fails if a change would replace an ignored file, such as a .env. Git does that without a word.
func (c *Checkout) checkIgnoredSurvive(ctx context.Context, span Span) error {
	added, err := c.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", "--end-of-options", span.From, span.To)
	if err != nil {
		return err
	}
	var taken []string
	for _, name := range splitNUL(added) {
		if at := c.obstacle(name); at != "" {
			taken = append(taken, at)
		}
	}
	const pathsAtOnce = 200
	for some := range slices.Chunk(slices.Compact(taken), pathsAtOnce) {
		if ignored, err := c.IgnoredFiles(ctx, some); err != nil {
			return err
		} else if len(ignored) > 0 {
			return fmt.Errorf("%s, which git ignores here, would be overwritten; move it away", ignored[0])
		}
	}
	return nil
}

// IgnoredFiles lists the files at or under some paths that are there, and that git ignores.
func (c *Checkout) IgnoredFiles(ctx context.Context, paths []string) ([]string, error) {
	out, err := c.run(ctx, append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, literally(paths)...)...)
	return splitNUL(out), err
}

// obstacle names what is at a path, or is no folder where the path needs one.
func (c *Checkout) obstacle(name string) string {
	for at := name; at != "."; at = path.Dir(at) {
		if info, err := os.Lstat(filepath.Join(c.Dir, at)); err != nil {
			continue
		} else if at == name || !info.IsDir() {
			return at
		}
		break
	}
	return ""
}

// OwnIgnores returns the ignore files that no commit has, as one: the user's global file, and then this clone's.
func (c *Checkout) OwnIgnores(ctx context.Context) (string, error) {
	settings := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	global, err := c.run(ctx, "config", "--type=path", "--default", filepath.Join(settings, "git", "ignore"), "--get", "core.excludesFile")
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(global) {
		global = filepath.Join(c.Dir, global)
	}
	var all strings.Builder
	for _, name := range []string{global, filepath.Join(c.CommonDir, "info", "exclude")} {
		if lines, err := os.ReadFile(name); err == nil { // git, too, goes on without one that it cannot read
			all.WriteString(strings.TrimPrefix(string(lines), "\uFEFF") + "\n")
		}
	}
	return all.String(), nil
}

// LeftOut lists the tracked files under some paths that a sparse checkout does not have.
func (c *Checkout) LeftOut(ctx context.Context, paths []string) (files []string, err error) {
	if sparse, err := c.optional(ctx, "config", "--type=bool", "--get", "core.sparseCheckout"); sparse != "true" {
		return nil, err
	}
	out, err := c.run(ctx, append([]string{"ls-files", "-z", "-t", "--"}, paths...)...)
	for _, entry := range splitNUL(out) {
		if name, skipped := strings.CutPrefix(entry, "S "); skipped {
			files = append(files, name)
		}
	}
	return files, err
}

// LacksHistory reports whether this is a partial clone without all the files of a commit and its ancestors.
func (c *Checkout) LacksHistory(ctx context.Context, commit string) (bool, error) {
	if partial, err := c.isPartial(ctx); !partial {
		return false, err
	}
	missing, err := c.run(ctx, "rev-list", "--objects", "--quiet", "--missing=print", commit, "--")
	return missing != "", err
}

// Folders lists those that hold a file which is tracked or could be, each after those above it.
// That leaves out what git ignores, submodules, and other checkouts within this one.
func (c *Checkout) Folders(ctx context.Context) ([]string, error) {
	out, err := c.run(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=node_modules")
	var folders []string
	seen := map[string]bool{".": true}
	for _, file := range splitNUL(out) {
		for dir := path.Dir(file); !seen[dir]; dir = path.Dir(dir) {
			seen[dir], folders = true, append(folders, dir)
		}
	}
	slices.Sort(folders)
	return folders, err
}

// Ignored lists what is here and git ignores. A folder with nothing else in it stands for its files, and ends in a slash.
func (c *Checkout) Ignored(ctx context.Context) ([]string, error) {
	out, err := c.run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	return splitNUL(out), err
}
