package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec"
)

// moveEverywhere moves branches with each working tree that has one checked out. A dry run only makes sure that it could.
func (c *Checkout) moveEverywhere(ctx context.Context, reason string, moving []*branch, dryRun bool) error {
	trees, err := c.treesToUpdate(ctx, moving)
	if err != nil || dryRun || len(moving) == 0 {
		return err
	}
	return c.move(context.WithoutCancel(ctx), reason, moving, trees)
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
			c.markSeenInReflog(ctx, reason, b)
		}
	}
	return nil
}

// markSeenInReflog takes a branch to the remote's head and back. A forced push goes by the reflog, which is to show that those commits were taken in.
func (c *Checkout) markSeenInReflog(ctx context.Context, reason string, b *branch) {
	for _, update := range []git.Update{{Branch: b.name, From: b.next, To: b.remote}, {Branch: b.name, From: b.remote, To: b.next}} {
		if err := c.Git.MoveBranches(ctx, reason, []git.Update{update}); err != nil {
			c.warnf("make sure that %s is at %.12s: %v", b.name, b.next, err)
			return
		}
	}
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
