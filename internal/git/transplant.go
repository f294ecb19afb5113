package git

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// mergeBaseOn writes a throwaway commit with onto's tree that counts settled among
// its ancestors. Merging a commit with it carries over only what is above both.
func (p *Replayer) mergeBaseOn(ctx context.Context, onto string, settled []string) (string, error) {
	c, err := p.Repo.ReadCommit(ctx, onto)
	if err != nil {
		return "", err
	}
	return p.throwaway(ctx, c.Tree, append([]string{onto}, settled...)...)
}

// MergeIn writes the commit that merges sides.Onto into sides.Head. It has the files of base, which is Onto or built on it,
// with all that Head adds above the settled commits. If those are Onto's files, it writes none, and Onto is the head.
func (p *Replayer) MergeIn(ctx context.Context, sides Sides, base string, settled []string, message string) (Replayed, error) {
	commits, err := p.Repo.readCommits(ctx, []string{sides.Head, sides.Onto})
	if err != nil {
		return Replayed{}, err
	}
	head, onto := commits[0], commits[1]
	target, err := p.mergeBaseOn(ctx, base, settled)
	if err != nil {
		return Replayed{}, err
	}
	result, err := p.merge(ctx, target, head.ID, nil)
	if err == nil && len(result.conflicts) > 0 {
		err = &ConflictError{Commit: head, Files: result.conflicts}
	}
	if err != nil || result.tree == onto.Tree {
		return Replayed{Head: sides.Onto}, err
	}
	return p.WriteMerge(ctx, sides, result.tree, message)
}

// WriteMerge writes a commit that merges sides.Onto into sides.Head, and has this tree.
func (p *Replayer) WriteMerge(ctx context.Context, sides Sides, tree, message string) (Replayed, error) {
	c, err := p.Repo.WriteCommit(ctx, Commit{Tree: tree, Parents: []string{sides.Head, sides.Onto}, Message: message}, p.By)
	return Replayed{Head: c.ID, Copies: []Commit{c}}, err
}

// Transplant copies a history that has merges, listed parents first, onto a
// commit. Each copy's tree is a net merge, so that edits made in a merge
// survive, as they do not in git rebase. Only the tip can be in conflict: an
// earlier commit takes its conflicting files from the first later one that has none.
func (p *Replayer) Transplant(ctx context.Context, onto string, settled []string, commits []Commit) (Replayed, error) {
	target, err := p.mergeBaseOn(ctx, onto, settled)
	if err != nil {
		return Replayed{}, err
	}
	trees, err := p.netTrees(ctx, target, commits)
	if err != nil {
		return Replayed{}, err
	}
	done := Replayed{Head: onto}
	copies := map[string]string{}
	for i, original := range commits {
		c := original
		c.Tree = trees[i]
		c.Parents, err = p.copiedParents(ctx, original, copies, onto, target)
		if err != nil {
			return Replayed{}, err
		}
		if err := p.addUnlessEmptied(ctx, &done, original, c); err != nil {
			return Replayed{}, err
		}
		copies[original.ID] = done.Head
	}
	return done, nil
}

func (p *Replayer) netTrees(ctx context.Context, target string, commits []Commit) ([]string, error) {
	trees := make([]string, len(commits))
	resolved := ""
	for i, c := range slices.Backward(commits) {
		result, err := p.merge(ctx, target, c.ID, nil)
		switch {
		case err != nil:
			return nil, err
		case len(result.conflicts) == 0:
			trees[i], resolved = result.tree, result.tree
		case resolved == "":
			return nil, &ConflictError{Commit: c, Files: result.conflicts}
		default:
			trees[i], err = p.Repo.CopyPaths(ctx, result.tree, resolved, result.conflicts)
			if err != nil {
				return nil, err
			}
		}
	}
	return trees, nil
}

// copiedParents maps c's parents to their copies, less any that another of them
// holds. A branch that was merged in and is not below the target stays a parent.
func (p *Replayer) copiedParents(ctx context.Context, c Commit, copies map[string]string, onto, target string) ([]string, error) {
	var parents []string
	for i, parent := range c.Parents {
		id, copied := copies[parent]
		if !copied {
			id = onto
		}
		if !copied && i > 0 {
			below, err := p.Repo.Holds(ctx, target, parent)
			if err != nil {
				return nil, err
			}
			if !below {
				id = parent
			}
		}
		parents = slicesx.AppendNew(parents, id)
	}
	switch len(parents) {
	case 0:
		return []string{onto}, nil
	case 2:
		for i, parent := range parents {
			if held, err := p.Repo.Holds(ctx, parent, parents[1-i]); held || err != nil {
				return []string{parent}, err
			}
		}
	}
	return parents, nil
}
