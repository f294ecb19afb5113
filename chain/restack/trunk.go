package restack

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// oweTrunk makes n's whole chain due for the head of its trunk.
func (c *Chains) oweTrunk(ctx context.Context, n *graph.Node) error {
	if n.Alone() { // it gets no chain comment for nothing
		if current, err := c.Repo.Holds(ctx, n.PR.Head, c.Snapshot.Heads[n.Onto]); err != nil {
			return err
		} else if current {
			return refusal.New(fmt.Sprintf("This pull request is on the head of %s already.", render.Code(n.Onto)))
		}
	}
	n.Root().PR.Owe(graph.FollowTrunk)
	for _, member := range n.Root().Walk() {
		member.PR.Owe(graph.FollowParent)
	}
	return nil
}

// restsOnTrunk reports whether p is a chain's bottom, of which people were told how it stands to its trunk and no more.
func restsOnTrunk(p *graph.PR) bool {
	return p.IsOpen() && p.Parent == 0 && slices.Contains([]graph.Verdict{graph.UpToDate, graph.Moves, graph.TrunkConflict}, p.Verdict)
}

// NoteTrunks finds the chains whose conflict with a trunk has come, gone or changed, and reports
// whether there are any for Converge to tell of. It asks only git, and fetches only after a hint.
func (c *Chains) NoteTrunks(ctx context.Context) (changed bool, err error) {
	bottoms := slicesx.Filter(c.Graph.All(), restsOnTrunk)
	if len(bottoms) == 0 || c.Repo.Fetched() == nil && !slices.ContainsFunc(bottoms, func(p *graph.PR) bool { return p.TrunkMoved }) {
		return false, nil
	}
	heads, err := c.Repo.Heads(ctx)
	if err != nil {
		return false, err
	}
	bottoms = slices.DeleteFunc(bottoms, func(p *graph.PR) bool { return p.TrunkHead == heads[p.Base] && !p.TrunkMoved })
	if len(bottoms) == 0 {
		return false, nil
	}
	for _, p := range bottoms {
		files, _, err := c.conflicts(ctx, heads[p.Base], p)
		if err != nil {
			return false, err
		}
		if !slices.Equal(remembered(files), p.Conflicts) {
			p.Recheck, changed = true, true
		}
		p.TrunkHead, p.TrunkMoved = heads[p.Base], false
	}
	return changed, c.Save(ctx)
}

// TrunkConflicts lists the files in which a pull request conflicts with the head
// of its base. They are mendable if all are progress files that a restack merges.
func (c *Chains) TrunkConflicts(ctx context.Context, p *graph.PR) (files []string, mendable bool, err error) {
	snapshot, err := c.Repo.Snapshot(ctx)
	if err != nil {
		return nil, false, err
	}
	return c.conflicts(ctx, snapshot.Heads[p.Base], p)
}

func (c *Chains) conflicts(ctx context.Context, trunk string, p *graph.PR) (files []string, mendable bool, err error) {
	if has, err := c.Repo.Obtain(ctx, p.Head, p.HeadRef); !has || trunk == "" {
		return nil, false, err
	}
	if current, err := c.Repo.Mirror.Holds(ctx, p.Head, trunk); current || err != nil {
		return nil, false, err
	}
	files, mendable, err = c.replayer.Conflicts(ctx, trunk, p.Head)
	if len(files) == 0 {
		return nil, false, err
	}
	if fork, err := c.Repo.Mirror.MergeBase(ctx, trunk, p.Head); fork == "" {
		return nil, false, err // no forge merges unrelated histories, and no restack would help
	}
	return files, mendable, err
}

// checkTrunk gives a chain's bottom that stays where it is its conflict with the trunk, if it has one.
func (p *planner) checkTrunk(ctx context.Context) (err error) {
	step := p.step
	step.Conflicts, step.Mendable, err = p.conflicts(ctx, p.onto, step.PR)
	if len(step.Conflicts) == 0 || err != nil {
		return err
	}
	own, err := p.Repo.Mirror.Log(ctx, []string{step.PR.Head}, p.onto)
	if len(own) == 0 {
		return err
	}
	step.Verdict, step.Upstream = graph.TrunkConflict, own[0].FirstParent()
	step.ByMerge = p.byMerge() || hasMerges(own)
	return nil
}
