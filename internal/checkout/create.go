package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/spec"
)

// templates are the first files of a spec; each takes its title.
var templates = [][2]string{
	{"spec.md", "# %s\n\n## Problem\n\n## User stories\n\n## Requirements\n"},
	{"plan.md", "# Plan: %s\n\n## Approach\n"},
	{spec.TasksFile, "# Tasks: %s\n\n<!-- One task a line: \"- [ ] T002 Write the loader (depends on T001)\". -->\n\n## Phase 1: Setup\n"},
}

var leadingNumber = regexp.MustCompile(`^0\d{2,}-`)

// NewSpec is a spec that was just made.
type NewSpec struct {
	spec.Folder
	Branch string `json:"branch"`
}

// CreateSpec makes the next numbered folder and its branch, which starts at
// from or at the trunk, and checks that out. It commits nothing.
func (c *Checkout) CreateSpec(ctx context.Context, name, from string) (NewSpec, error) {
	slug := leadingNumber.ReplaceAllString(spec.Slugify(name), "")
	if slug == "" {
		return NewSpec{}, refusal.Errorf("%s cannot name a folder and a branch. Use some of the letters a to z, or digits.", document.Quote(name))
	}
	unlock, err := c.lock(ctx)
	if err != nil {
		return NewSpec{}, err
	}
	defer unlock()
	current, err := c.idleBranch(ctx)
	if err != nil {
		return NewSpec{}, err
	}
	heads, err := c.freshHeads(ctx)
	if err != nil {
		return NewSpec{}, err
	}
	numbering, folders, err := c.numbering(ctx, heads)
	if err != nil {
		return NewSpec{}, err
	}
	if i := slices.IndexFunc(folders, func(f spec.Folder) bool { return f.Slug == slug }); i >= 0 {
		return NewSpec{}, refusal.Errorf("%s exists already. Choose another name.", folders[i].Path)
	}
	folder := numbering.Next(slug)
	made := NewSpec{Folder: folder, Branch: folder.Branch(c.Config.Branches)}
	if from == "" && heads.has(c.Trunk) {
		from = c.Trunk
	}
	start, err := c.startingPoint(ctx, heads, from)
	if err != nil {
		return NewSpec{}, err
	}
	if current == "" {
		if err := c.keepDetachedWork(ctx, start); err != nil {
			return NewSpec{}, err
		}
	}
	if _, err := c.loadSpec(folder); err != nil { // it refuses a link on the way
		return NewSpec{}, err
	}
	if _, err := c.files.Lstat(folder.Path); !errors.Is(err, fs.ErrNotExist) {
		return NewSpec{}, cmp.Or(err, refusal.Errorf("%s exists already.", folder.Path))
	}
	var files []spec.File
	for _, template := range templates {
		files = append(files, spec.File{Path: folder.File(template[0]), Data: fmt.Appendf(nil, template[1], excerpt.OneLine(name))})
	}
	err = c.writeSpecFiles(folder, files...)
	if err == nil {
		err = c.journal(ctx, folder, spec.BranchCreate{Branch: made.Branch, From: cmp.Or(from, "HEAD")},
			func() error { return c.switchToNew(ctx, made.Branch, start) }, nil)
	}
	if err != nil && ctx.Err() == nil {
		return NewSpec{}, errors.Join(err, c.files.RemoveAll(folder.Path))
	}
	return made, err
}

// keepDetachedWork refuses to switch to start from commits that no branch has.
func (c *Checkout) keepDetachedWork(ctx context.Context, start string) error {
	loose, err := c.Git.Unpushed(ctx, "HEAD", "--branches", "--tags", start)
	if err != nil || len(loose) == 0 {
		return err
	}
	return refusal.Errorf("HEAD is detached, with %s that no branch has. Keep that work with git branch NAME, or give --from HEAD.", english.Plural(len(loose), "commit", ""))
}

// switchToNew takes a failure after the switch, which is that of a post-checkout hook, for a warning.
func (c *Checkout) switchToNew(ctx context.Context, branch, start string) error {
	err := c.Git.SwitchToNew(ctx, branch, start)
	if err == nil {
		return nil
	}
	if current, _ := c.Git.Branch(ctx); current != branch {
		return err
	}
	c.warnf(hookFailed, err)
	return nil
}

const hookFailed = "the post-checkout hook failed: %v"

// freshHeads fetches if it can, since the work goes on offline too.
func (c *Checkout) freshHeads(ctx context.Context, also ...string) (heads, error) {
	if err := c.requireRemote(); err != nil && len(c.remotes) > 0 {
		c.warnf("only the branches here are seen. %v", err)
	} else if err == nil {
		limited, cancel := context.WithTimeout(ctx, forgeTimeout)
		defer cancel()
		if err := c.Git.FetchRemote(limited, also...); err != nil {
			c.warnf("%s's branches are as of the last fetch: %v", c.Git.Remote, err)
		}
	}
	return c.heads(ctx)
}

// startingPoint resolves what the user named, or HEAD. It is empty before the first commit.
func (c *Checkout) startingPoint(ctx context.Context, h heads, from string) (string, error) {
	if h.has(from) {
		return h.of(from), nil
	}
	commit, err := c.Git.Resolve(ctx, cmp.Or(from, "HEAD"))
	if err == nil && commit == "" && from != "" {
		return "", refusal.Errorf("There is no branch or commit %s.", document.Quote(from))
	}
	return commit, err
}

// numbering counts the specs of the working tree, which it returns too, and those of all branches.
func (c *Checkout) numbering(ctx context.Context, h heads) (*spec.Numbering, []spec.Folder, error) {
	numbering, trees := &spec.Numbering{Branches: c.Config.Branches}, map[string]bool{}
	for _, branches := range []map[string]string{h.local, h.remote} {
		for branch, head := range branches {
			numbering.NoteBranch(branch)
			if c.IsTrunk(branch) || strings.ContainsAny(branch, "0123456789") {
				trees[head] = true
			}
		}
	}
	for _, head := range slices.Sorted(maps.Keys(trees)) {
		numbering.NoteTree(c.Git.FS(ctx, head))
	}
	folders, err := c.findSpecs(ctx)
	// Each package of a monorepo has its own numbers and names.
	folders = slices.DeleteFunc(folders, func(f spec.Folder) bool {
		return !slices.ContainsFunc(spec.Roots(c.Config.Branches), func(root string) bool { return root == "." || strings.HasPrefix(f.Path, root+"/") })
	})
	for _, folder := range folders {
		numbering.Note(folder)
	}
	return numbering, folders, cmp.Or(err, ctx.Err())
}

func (s NewSpec) print(p *printer) {
	p.linef("Created %s on the new branch %s.", s.Path, s.Branch)
	p.linef("Write spec.md and %s there, and commit the folder.", spec.TasksFile)
}
