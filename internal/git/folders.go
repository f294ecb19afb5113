package git

import (
	"context"
	"path"
	"slices"
)

// Folders lists all folders of the tree, each after those above it. One process does that sooner than a walk.
func (t treeFS) Folders() ([]string, error) {
	out, err := t.repo.run(t.ctx, "ls-tree", "-r", "-d", "-z", "--name-only", "--full-tree", "--end-of-options", t.root)
	return splitNUL(out), err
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
