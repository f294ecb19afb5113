package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec"
)

// PullReport lists the branches of the chain, from the bottom.
type PullReport struct {
	DryRun   bool           `json:"dryRun"`
	Branches []PulledBranch `json:"branches"`

	remote string
}

// PulledBranch did not move if From is To.
type PulledBranch struct {
	Branch string `json:"branch"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Kept counts the unpushed commits that were copied to the new head.
	Kept int `json:"kept"`
	// Note says why a branch that differs from the remote's was left alone.
	Note string `json:"note,omitempty"`
}

// Pull brings each local branch of the current chain up to date with the remote;
// from a trunk, those of every chain. It works out all new heads first, so
// after a conflict or a refusal no branch and no file has changed.
func (c *Checkout) Pull(ctx context.Context, dryRun bool) (PullReport, error) {
	report := PullReport{DryRun: dryRun, Branches: []PulledBranch{}, remote: c.Git.Remote}
	unlock, err := c.Lock(ctx)
	if err != nil {
		return report, err
	}
	defer unlock()
	current, err := c.settledBranch(ctx)
	if err != nil {
		return report, err
	}
	if err := requireClean(ctx, c.Git); err != nil {
		return report, err
	}
	all, trunks, err := c.fetchBranches(ctx)
	if err != nil {
		return report, err
	}
	// A run's kept work is carried to the new head when it is retried.
	all = slices.DeleteFunc(all, func(b *branch) bool {
		return b.name != current && b.name == (&run.Run{ID: path.Base(b.name)}).WIPBranch()
	})
	chain, err := c.chainOf(ctx, current, all, trunks)
	if err != nil {
		return report, err
	}
	if err := c.catchUp(ctx, chain, current, trunks, dryRun); err != nil {
		return report, err
	}
	for _, b := range chain {
		report.Branches = append(report.Branches, PulledBranch{Branch: b.name, From: b.head, To: b.next, Kept: b.kept, Note: b.note})
	}
	return report, nil
}

// pullCurrent is Pull for one branch, whose working tree may have changes to other files.
func (c *Checkout) pullCurrent(ctx context.Context, current string) (*branch, error) {
	all, trunks, err := c.fetchBranches(ctx)
	i := slices.IndexFunc(all, func(b *branch) bool { return b.name == current })
	if err != nil || i < 0 {
		return &branch{upstream: current}, err
	}
	if b := all[i]; b.upstream != b.name && b.upstream != b.tracked {
		b.upstream, b.remote, b.before = b.name, "", "" // it was renamed, and git would push it under the new name
	}
	if c.IsTrunk(current) {
		trunks = nil // its own unpushed commits are to be kept too
	}
	return all[i], c.catchUp(ctx, all[i:i+1], current, trunks, false)
}

func requireClean(ctx context.Context, tree *git.Checkout) error {
	changes, err := tree.Status(ctx)
	var paths []string
	for _, change := range slices.DeleteFunc(changes, git.Change.Untracked) {
		paths = append(paths, change.Path)
	}
	if paths == nil {
		return err
	}
	remedy := "Commit or stash them first"
	if !slices.ContainsFunc(paths, func(file string) bool { return !spec.IsProgressFile(file, os.DirFS(tree.Dir)) }) {
		remedy = "Commit them first, as harness sync does"
	}
	return refusal.Errorf("%s has uncommitted changes: %s. %s. Nothing was changed.", tree.Dir, document.Some(paths), remedy)
}

func (c *Checkout) catchUp(ctx context.Context, chain []*branch, current string, trunks []string, dryRun bool) error {
	plan := planner{Checkout: c, store: c.Git.Store(), current: current, trunks: trunks}
	defer plan.store.Close()
	for i, b := range chain {
		if err := plan.place(ctx, b, chain[:i]); err != nil {
			return err
		}
	}
	moving := slicesx.Filter(chain, (*branch).moves)
	trees, err := c.treesToUpdate(ctx, moving)
	if err != nil || dryRun || len(moving) == 0 {
		return err
	}
	return c.move(context.WithoutCancel(ctx), "harness pull", moving, trees)
}

// treeUpdate is a working tree whose branch moves.
type treeUpdate struct {
	tree *git.Checkout
	span git.Span
}

// treesToUpdate finds where the branches are checked out, and makes sure that each tree can follow.
func (c *Checkout) treesToUpdate(ctx context.Context, moving []*branch) ([]treeUpdate, error) {
	trees, err := c.Git.Worktrees(ctx)
	if err != nil {
		return nil, err
	}
	var updates []treeUpdate
	for _, linked := range trees {
		if linked.Missing {
			// If it was only moved, its files would stay behind and look like changes that undo the new commits.
			if slices.ContainsFunc(moving, func(b *branch) bool { return b.name == linked.Branch }) {
				return nil, refusal.Errorf("%s is checked out at %s, where there is no working tree. If that has moved, run git worktree repair in it; "+
					"if it is deleted, git worktree prune. Nothing was changed.", linked.Branch, linked.Path)
			}
			continue
		}
		tree, err := git.OpenCheckout(ctx, linked.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", linked.Path, err)
		}
		operation, rebased, err := tree.Unfinished()
		i := slices.IndexFunc(moving, func(b *branch) bool { return b.name == linked.Branch || b.name == rebased })
		switch {
		case err != nil:
			return nil, err
		case i < 0:
			continue
		case operation != "":
			return nil, refusal.Errorf("A %s of %s is under way in %s. Finish or abort it first. Nothing was changed.", operation, moving[i].name, tree.Dir)
		case tree.Dir != c.Root:
			if err := requireClean(ctx, tree); err != nil {
				return nil, err
			}
		}
		update := treeUpdate{tree, git.Span{From: moving[i].head, To: moving[i].next}}
		if err := tree.UpdateFiles(ctx, update.span, true); err != nil {
			return nil, fmt.Errorf("files in %s are in the way, so no branch was moved: %w", tree.Dir, err)
		}
		updates = append(updates, update)
	}
	return updates, nil
}

// move updates the files and then, in one step, the branches. If either fails, the files are put back.
func (c *Checkout) move(ctx context.Context, reason string, moving []*branch, trees []treeUpdate) (err error) {
	for _, update := range trees {
		if err := update.tree.UpdateFiles(ctx, update.span, false); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				err = errors.Join(err, update.tree.UpdateFiles(ctx, git.Span{From: update.span.To, To: update.span.From}, false))
			}
		}()
	}
	updates := slicesx.Map(moving, func(b *branch) git.Update { return git.Update{Branch: b.name, From: b.head, To: b.next} })
	if err := c.Git.MoveBranches(ctx, reason, updates); err != nil {
		return err
	}
	for _, b := range moving {
		if b.amends {
			c.noteAsHeld(ctx, reason, b)
		}
	}
	return nil
}

// noteAsHeld takes a branch to the remote's head and back. A forced push goes by the reflog, which is to show that those commits were taken in.
func (c *Checkout) noteAsHeld(ctx context.Context, reason string, b *branch) {
	for _, update := range []git.Update{{Branch: b.name, From: b.next, To: b.remote}, {Branch: b.name, From: b.remote, To: b.next}} {
		if err := c.Git.MoveBranches(ctx, reason, []git.Update{update}); err != nil {
			c.warnf("make sure that %s is at %.12s: %v", b.name, b.next, err)
			return
		}
	}
}

func (r PullReport) print(p *printer) {
	switch moved := slices.ContainsFunc(r.Branches, func(b PulledBranch) bool { return b.From != b.To }); {
	case !moved:
		p.linef("There is nothing new at %s for this chain.", r.remote)
	case r.DryRun:
		p.linef("This is what harness pull would do:")
	default:
		p.linef("Brought up to date with %s:", r.remote)
	}
	for _, b := range r.Branches {
		switch move := fmt.Sprintf("%.7s → %.7s", b.From, b.To); {
		case b.Note != "":
			p.row(b.Branch, "left alone: "+b.Note)
		case b.From == b.To:
			p.row(b.Branch, "unchanged")
		case b.Kept > 0:
			p.row(b.Branch, move+", with your "+english.Plural(b.Kept, "unpushed commit", "")+" on top")
		default:
			p.row(b.Branch, move)
		}
	}
}
