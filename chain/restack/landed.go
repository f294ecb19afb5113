package restack

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// stillLanded reports whether the branch that an ancestor was merged into still
// has its work. A force-push from a stale checkout can wipe a merge out, and a
// child is then the last pull request to hold those commits.
func (p *planner) stillLanded(ctx context.Context, h *classified, ancestor *graph.PR) (bool, error) {
	if ancestor.State != forge.Merged {
		return true, nil
	}
	carrier := h.trunk
	if base := slicesx.Find(h.ancestors, func(pr *graph.PR) bool { return pr.Branch == ancestor.Base }); base != nil {
		if has, err := p.Repo.Obtain(ctx, base.Head, base.HeadRef); !has {
			return false, err
		}
		carrier = base.Head
	}
	key := git.Span{From: ancestor.Head, To: carrier}
	if _, known := p.landed[key]; !known {
		carries, err := p.carries(ctx, carrier, ancestor)
		if err != nil {
			return false, err
		}
		p.landed[key] = carries
	}
	return p.landed[key], nil
}

// carries looks for the merge itself, then for a rebased copy of it, then for its change.
func (p *planner) carries(ctx context.Context, tip string, merged *graph.PR) (bool, error) {
	if held, err := p.Repo.Holds(ctx, tip, cmp.Or(merged.Landed, merged.Head)); held || err != nil {
		return held, err
	}
	if _, err := p.Repo.Obtain(ctx, merged.Landed, ""); err != nil {
		return false, err
	}
	marks, err := p.inMirror(ctx, merged.Landed, merged.Head)
	if err != nil {
		return false, err
	}
	since, err := p.Repo.Mirror.Log(ctx, []string{tip}, merged.Head)
	if err != nil {
		return false, err
	}
	for _, id := range marks {
		mark, err := p.Repo.Mirror.ReadCommit(ctx, id)
		if err != nil || slices.ContainsFunc(describe(since...), Describe(mark).Alike) {
			return err == nil, err
		}
	}
	own, err := p.inMirror(ctx, idsOf(merged.Had)...)
	if err != nil {
		return false, err
	}
	commits, err := p.Repo.Mirror.Log(ctx, []string{merged.Head}, tip)
	first := slices.IndexFunc(commits, func(c git.Commit) bool { return slices.Contains(own, c.ID) })
	if first < 0 {
		return false, err
	}
	return p.replayer.AddsNothing(ctx, tip, git.Span{From: commits[first].FirstParent(), To: merged.Head})
}

func idsOf(commits []chain.Commit) []string {
	return slicesx.Map(commits, func(c chain.Commit) string { return c.ID })
}
