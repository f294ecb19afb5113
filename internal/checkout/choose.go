package checkout

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/spec"
)

// chooseSpec finds the spec that is meant: by --spec, the folder that the command
// was given in, the branch, the paths changed since the trunk, or the tasks in what.
func (c *Checkout) chooseSpec(ctx context.Context, specFlag, what string) (_ spec.Folder, err error) {
	defer func() { c.warnIfSparse(ctx, err) }()
	hints := spec.Hints{Spec: specFlag, What: what}
	folders, err := c.findSpecs(ctx)
	if err != nil {
		return spec.Folder{}, err
	}
	switch {
	case specFlag != "":
		// A path is from where the command was given, if something is there.
		if _, err := os.Stat(c.absolute(specFlag)); err == nil && strings.ContainsAny(specFlag, "./") {
			hints.Spec = c.relative(c.absolute(specFlag))
		}
	case len(folders) > 1:
		hints, err = c.branchHints(ctx, folders)
		if err != nil {
			return spec.Folder{}, err
		}
		hints.Dir, hints.What = c.relative(c.absolute(".")), what
	}
	return spec.ChooseAmong(c.files.FS(), c.Config.Branches, folders, hints)
}

// branchHints tells of the current branch and its changes.
func (c *Checkout) branchHints(ctx context.Context, folders []spec.Folder) (hints spec.Hints, err error) {
	hints.Branch, err = c.Git.Branch(ctx)
	if err == nil {
		hints.ChangedPaths, err = c.changedPaths(ctx, folders...)
	}
	return hints, err
}

// specs returns the spec that --spec names, or all.
func (c *Checkout) specs(ctx context.Context, specFlag string) ([]spec.Folder, error) {
	if specFlag == "" {
		return c.findSpecs(ctx)
	}
	folder, err := c.chooseSpec(ctx, specFlag, "")
	return []spec.Folder{folder}, err
}

func (c *Checkout) findSpecs(ctx context.Context) ([]spec.Folder, error) {
	return spec.Find(c.indexed(ctx), c.Config.Branches)
}

// indexed is the working tree, for a search that has git list its folders.
func (c *Checkout) indexed(ctx context.Context) spec.Index {
	return workingTree{c.files.FS(), func() ([]string, error) { return c.Git.Folders(ctx) }}
}

type workingTree struct {
	fs.FS
	folders func() ([]string, error)
}

func (t workingTree) Folders() ([]string, error)             { return t.folders() }
func (t workingTree) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(t.FS, name) }
func (t workingTree) ReadLink(name string) (string, error)   { return fs.ReadLink(t.FS, name) }

// warnIfSparse follows a search for a spec, which sees only the files that are here.
func (c *Checkout) warnIfSparse(ctx context.Context, failure error) {
	if failure == nil {
		return
	}
	places, _ := spec.Places(c.indexed(ctx), c.Config.Branches) // the failure is reported in any case
	if files, _ := c.Git.LeftOut(ctx, places); len(files) > 0 {
		c.warnf("this sparse checkout leaves out spec files, such as %s; git sparse-checkout add brings their folder in", files[0])
	}
}

// changedPaths lists what this branch has changed since it left the trunk, and what is uncommitted in some specs.
func (c *Checkout) changedPaths(ctx context.Context, folders ...spec.Folder) ([]string, error) {
	var places, progress []string
	for _, folder := range folders {
		places, progress = append(places, folder.Paths()...), append(progress, folder.ProgressPaths()...)
	}
	changes, err := c.Git.Status(ctx, places...)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, change := range changes {
		// Progress of any spec may be waiting for a commit.
		if !slices.Contains(progress, change.Path) {
			paths = append(paths, change.Path)
		}
	}
	committed, err := c.committedPaths(ctx)
	return append(paths, committed...), err
}

// committedPaths lists what the commits of this branch have changed since it left the trunk.
func (c *Checkout) committedPaths(ctx context.Context) ([]string, error) {
	heads, err := c.heads(ctx)
	if err != nil {
		return nil, err
	}
	head, err := c.Git.Resolve(ctx, "HEAD")
	if err != nil || head == "" || !heads.has(c.Trunk) {
		return nil, err
	}
	own, err := c.Git.CommitIDs(ctx, []string{head}, c.trunkHeads(heads)...)
	if err != nil {
		return nil, err
	}
	return c.Git.TouchedPaths(ctx, own)
}

// trunkHeads lists the heads of all trunks, here and at the remote.
func (c *Checkout) trunkHeads(h heads) []string {
	var ids []string
	for _, branches := range []map[string]string{h.local, h.remote} {
		for name, id := range branches {
			if c.IsTrunk(name) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
