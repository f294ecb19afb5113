package checkout

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Cleanup says which worktrees were removed, and why the others were not.
type Cleanup struct {
	DryRun  bool             `json:"dryRun"`
	Removed []Worktree       `json:"removed"`
	Spared  []SparedWorktree `json:"spared"`
}

// SparedWorktree is a worktree that cleanup left alone.
type SparedWorktree struct {
	Worktree
	Reason string `json:"reason"`
}

// CleanWorktrees removes the named worktrees, or all, and keeps their branches.
// Unless forced, it spares those with uncommitted or unpushed work, or with files that git ignores.
func (c *Checkout) CleanWorktrees(ctx context.Context, names []string, force, dryRun bool) (Cleanup, error) {
	report := Cleanup{DryRun: dryRun, Removed: []Worktree{}, Spared: []SparedWorktree{}}
	unlock, err := c.lock(ctx)
	if err != nil {
		return report, err
	}
	defer unlock()
	list, err := c.Worktrees(ctx)
	if err == nil && len(names) > 0 {
		list, err = c.namedWorktrees(list, names)
	}
	if err != nil {
		return report, err
	}
	for _, tree := range list {
		reason := ""
		switch unsaved := tree.unsaved(); {
		case tree.movedTo != "" && !force:
			reason = "it has moved; run " + shellWords("git", "worktree", "repair", tree.movedTo)
		case tree.Path == c.Root:
			reason = "this command runs in it"
		case unsaved != "" && !force:
			reason = "it has " + unsaved
		case !dryRun:
			if err := c.removeWorktree(ctx, tree, force); ctx.Err() != nil {
				return report, err
			} else if err != nil {
				reason = err.Error()
			}
		}
		if reason == "" {
			report.Removed = append(report.Removed, tree)
		} else {
			report.Spared = append(report.Spared, SparedWorktree{tree, reason})
		}
	}
	return report, nil
}

// namedWorktrees takes a path, a folder's name, a branch, or the last part of one.
func (c *Checkout) namedWorktrees(list WorktreeList, names []string) (WorktreeList, error) {
	var chosen WorktreeList
	for _, name := range names {
		fits := slices.DeleteFunc(slices.Clone(list), func(w Worktree) bool {
			return w.Path != c.absolute(name) && filepath.Base(w.Path) != name && w.Branch != name &&
				!strings.HasSuffix(w.Branch, "/"+name) && !strings.HasSuffix(w.Branch, "--"+name)
		})
		if len(fits) != 1 {
			return nil, refusal.Errorf("%s fits %s. Give a path from harness worktree list.", document.Quote(name), english.Plural(len(fits), "worktree", ""))
		}
		chosen = append(chosen, fits[0])
	}
	return slicesx.UniqueBy(chosen, func(w Worktree) string { return w.Path }), nil
}

func (c *Checkout) removeWorktree(ctx context.Context, tree Worktree, force bool) error {
	remove := func() error {
		if !tree.known {
			return nil
		}
		return c.Git.RemoveWorktree(ctx, tree.Path, force)
	}
	if tree.Spec == "" {
		return remove()
	}
	return c.journal(ctx, spec.FolderAt(tree.Spec), spec.WorktreeDelete{Path: tree.Path, Force: force}, remove, func(s *spec.Spec) error {
		s.RemoveWorktree(tree.Path, time.Now())
		return nil
	})
}

func (r Cleanup) print(p *printer) {
	verb := "Removed"
	if r.DryRun {
		verb = "Would remove"
	}
	for _, tree := range r.Removed {
		p.linef("%s %s", verb, tree.Path)
	}
	for _, tree := range r.Spared {
		p.linef("Spared %s: %s", tree.Path, tree.Reason)
	}
	if len(r.Removed)+len(r.Spared) == 0 {
		p.linef("There are no worktrees.")
	}
}
