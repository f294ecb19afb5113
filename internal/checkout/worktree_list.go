package checkout

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Worktree is a working tree that lies under worktrees.basePath, or that a spec records.
type Worktree struct {
	Path          string    `json:"path"`
	Branch        string    `json:"branch"`
	Spec          string    `json:"spec,omitempty"`
	DevServerPort int       `json:"devServerPort,omitempty"`
	CreatedAt     time.Time `json:"createdAt,omitzero"`
	LastAccessed  time.Time `json:"lastAccessed,omitzero"`
	// Uncommitted counts paths, and Unpushed commits.
	Uncommitted int `json:"uncommitted"`
	Unpushed    int `json:"unpushed"`
	// Ignored lists the files and folders that git ignores, and that harness did not write.
	Ignored []string `json:"ignored,omitempty"`
	// Unfinished names a rebase or the like that is under way.
	Unfinished string `json:"unfinished,omitempty"`
	Locked     bool   `json:"locked,omitempty"`
	// Missing is set if its folder is gone.
	Missing bool `json:"missing,omitempty"`

	known   bool // to git
	changes []git.Change
	// movedTo is where a missing one is, after the whole checkout was moved.
	movedTo string
}

// WorktreeList leaves out the worktrees that a spec records for other machines.
type WorktreeList []Worktree

// Worktrees lists the worktrees of this clone.
func (c *Checkout) Worktrees(ctx context.Context) (WorktreeList, error) {
	trees, err := c.Git.Worktrees(ctx)
	if err != nil {
		return nil, err
	}
	records, err := c.recordedWorktrees(ctx)
	if err != nil {
		return nil, err
	}
	heads, err := c.heads(ctx)
	if err != nil {
		return nil, err
	}
	base, list := c.worktreeBase(trees), WorktreeList{}
	for _, tree := range trees[1:] {
		entry, recorded := records[tree.Path]
		delete(records, tree.Path)
		if recorded || isWithin(base, tree.Path) {
			if err := c.inspect(ctx, heads, tree, &entry); err != nil {
				return nil, err
			}
			if moved := filepath.Join(base, filepath.Base(tree.Path)); tree.Missing && isUnlisted(trees, moved) {
				entry.movedTo = moved
			}
			list = append(list, entry)
		}
	}
	for _, entry := range records {
		entry.Missing = true
		if isWithin(base, entry.Path) {
			list = append(list, entry)
		}
	}
	slices.SortFunc(list, func(a, b Worktree) int { return strings.Compare(a.Path, b.Path) })
	return list, nil
}

// isUnlisted reports whether a folder is a working tree that git does not know to be there.
func isUnlisted(trees []git.LinkedWorktree, dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil && !slices.ContainsFunc(trees, func(t git.LinkedWorktree) bool { return t.Path == dir })
}

func isWithin(dir, path string) bool {
	inside, err := filepath.Rel(dir, path)
	return err == nil && inside != "." && filepath.IsLocal(inside)
}

func (c *Checkout) recordedWorktrees(ctx context.Context) (map[string]Worktree, error) {
	folders, err := c.findSpecs(ctx)
	records := map[string]Worktree{}
	for _, folder := range folders {
		s, err := spec.Load(c.files.FS(), folder)
		if err != nil {
			c.warnf("the records of %s are left out:\n%v", folder.Path, err)
			continue
		}
		for _, w := range s.State().Worktrees {
			records[w.Path] = Worktree{Path: w.Path, Branch: w.Branch, Spec: folder.Path, DevServerPort: w.DevServerPort, CreatedAt: w.CreatedAt, LastAccessed: w.LastAccessed}
		}
	}
	return records, err
}

// inspect fills in what git and the files say of a worktree now.
func (c *Checkout) inspect(ctx context.Context, h heads, tree git.LinkedWorktree, entry *Worktree) error {
	entry.Path, entry.Branch, entry.Locked, entry.Missing, entry.known = tree.Path, tree.Branch, tree.Locked, tree.Missing, true
	// What it started from is not its own work.
	inherited := c.trunkHeads(h)
	if own := spec.FolderAt(entry.Spec).Branch(c.Config.Branches); entry.Spec != "" && own != tree.Branch && h.has(own) {
		inherited = append(inherited, h.of(own))
	}
	if strings.Trim(tree.Head, "0") != "" {
		unpushed, err := c.Git.Unpushed(ctx, tree.Head, inherited...)
		entry.Unpushed = len(unpushed)
		if err != nil {
			return err
		}
	}
	if tree.Missing || tree.Initializing {
		return nil
	}
	checkout, err := git.OpenCheckout(ctx, tree.Path)
	if err != nil {
		return fmt.Errorf("%s: %w", tree.Path, err)
	}
	if used := checkout.LastUsed().UTC().Truncate(time.Second); used.After(entry.LastAccessed) {
		entry.LastAccessed = used
	}
	_, port := readEnv(tree.Path)
	entry.DevServerPort = cmp.Or(port, entry.DevServerPort)
	entry.Unfinished, _, err = checkout.Unfinished()
	if err == nil {
		entry.changes, err = checkout.Status(ctx)
		entry.Uncommitted = len(entry.changes)
	}
	if err != nil {
		return err
	}
	ignored, err := checkout.Ignored(ctx)
	entry.Ignored = slices.DeleteFunc(ignored, func(name string) bool { return isUntouchedEnv(tree.Path, name) })
	return err
}

// unsaved says what would make removing the worktree a loss, or "".
func (w Worktree) unsaved() string {
	var reasons []string
	if w.Uncommitted > 0 {
		reasons = append(reasons, english.Plural(w.Uncommitted, "uncommitted change", ""))
	}
	if w.Unpushed > 0 {
		reasons = append(reasons, english.Plural(w.Unpushed, "unpushed commit", ""))
	}
	if len(w.Ignored) > 0 {
		reasons = append(reasons, "files that git ignores ("+document.Some(w.Ignored)+")")
	}
	if w.Unfinished != "" {
		reasons = append(reasons, "an unfinished "+w.Unfinished)
	}
	if w.Locked {
		reasons = append(reasons, "a lock")
	}
	return strings.Join(reasons, ", ")
}

func (l WorktreeList) print(p *printer) {
	if len(l) == 0 {
		p.linef("There are no worktrees. Make one with: harness worktree create NAME")
		return
	}
	p.row("BRANCH", "PORT", "LAST USED", "STATE", "PATH")
	for _, w := range l {
		port, used, state := "-", "-", cmp.Or(w.unsaved(), "clean")
		if w.DevServerPort != 0 {
			port = fmt.Sprint(w.DevServerPort)
		}
		if !w.LastAccessed.IsZero() {
			used = ago(w.LastAccessed)
		}
		if w.Missing {
			state = "missing"
		}
		p.row(cmp.Or(w.Branch, "(detached)"), port, used, state, w.Path)
	}
}
