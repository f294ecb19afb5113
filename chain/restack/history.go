package restack

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec"
)

// recordHistory turns the heads that pull requests were seen with into commit
// lists, parents first, so that each commit goes to the one that brought it.
func (c *Chains) recordHistory(ctx context.Context) error {
	visited := map[*graph.PR]bool{}
	var visit func(p *graph.PR) error
	visit = func(p *graph.PR) error {
		if visited[p] {
			return nil
		}
		visited[p] = true
		for _, parent := range c.Graph.Parents(p) {
			if err := visit(parent); err != nil {
				return err
			}
		}
		return c.recordHeads(ctx, p)
	}
	all := c.Graph.All()
	merged := slicesx.Filter(all, func(p *graph.PR) bool { return p.State == forge.Merged })
	for _, p := range append(merged, all...) { // any merged one may turn out to be a parent
		if err := visit(p); err != nil {
			return err
		}
	}
	// If webhooks were lost, a sweep can tell of a merge after its child was seen.
	late := slices.DeleteFunc(merged, func(p *graph.PR) bool { return p.Observed })
	for _, p := range all {
		if p.Observed && p.IsOpen() && len(c.Graph.Parents(p)) == 0 {
			c.adoptUnseen(p, p.Had, late)
		}
	}
	return nil
}

func (c *Chains) recordHeads(ctx context.Context, p *graph.PR) error {
	if p.PastHeads == nil || c.Snapshot.IsTrunk(p.Branch) {
		p.PastHeads = nil
		return nil
	}
	if err := c.obtainPastHeads(ctx, p); err != nil {
		return err
	}
	heads, err := c.inMirror(ctx, p.PastHeads...)
	if err != nil || heads == nil {
		p.PastHeads = slices.DeleteFunc(p.PastHeads, func(id string) bool { return err == nil && id != p.Head })
		return err
	}
	floor, err := c.lowerBounds(ctx, p)
	if err != nil {
		return err
	}
	recorded := map[string]bool{}
	for _, commit := range p.Had {
		recorded[commit.ID] = p.Observed
	}
	commits, err := c.Repo.Mirror.LogUnknown(ctx, recorded, heads, floor...)
	if err != nil {
		return err
	}
	if !p.Observed && p.IsOpen() {
		c.adoptUnseen(p, describe(commits...), c.Graph.All())
	}
	c.Graph.Record(p, describe(commits...))
	p.PastHeads = nil
	return nil
}

// obtainPastHeads fetches the heads that were replaced before the mirror saw them, if a child may be built on one.
func (c *Chains) obtainPastHeads(ctx context.Context, p *graph.PR) error {
	if !slices.ContainsFunc(c.Graph.All(), func(child *graph.PR) bool { return child.IsOpen() && slices.Contains(c.Graph.Parents(child), p) }) {
		return nil
	}
	for _, head := range p.PastHeads {
		if _, err := c.Repo.Obtain(ctx, head, ""); err != nil {
			return err
		}
	}
	return nil
}

// lowerBounds returns commits below which none is p's own.
func (c *Chains) lowerBounds(ctx context.Context, p *graph.PR) ([]string, error) {
	if landed, err := c.Repo.Mirror.ReadCommit(ctx, p.Landed); err == nil && len(landed.Parents) == 2 && landed.Parents[1] == p.Head {
		return landed.Parents[:1], nil // its base now holds it
	}
	target, _ := c.Graph.Target(p)
	floor := []string{c.Snapshot.Heads[p.Base], c.Snapshot.Heads[target], c.Snapshot.Heads[c.Snapshot.Default]}
	for _, merged := range c.Graph.MergedParents(p) {
		floor = append(floor, merged.Head)
	}
	return c.inMirror(ctx, floor...)
}

// inMirror keeps the commits that the mirror has.
func (c *Chains) inMirror(ctx context.Context, ids ...string) ([]string, error) {
	return filter(ids, func(id string) (bool, error) { return c.Repo.Mirror.HasCommit(ctx, id) })
}

func filter(ids []string, wanted func(string) (bool, error)) (kept []string, err error) {
	for _, id := range ids {
		keep, err := wanted(id)
		if err != nil {
			return nil, err
		}
		if keep {
			kept = append(kept, id)
		}
	}
	return kept, nil
}

// adoptUnseen finds the parent of a pull request that the forge retargeted
// before the bot first saw it: one whose branch is gone, and whose commits it starts with.
func (c *Chains) adoptUnseen(p *graph.PR, commits []chain.Commit, candidates []*graph.PR) {
	for _, merged := range candidates {
		if merged.State != forge.Merged || merged.Fork || c.Snapshot.Heads[merged.Branch] != "" || len(commits) == 0 {
			continue
		}
		if slices.ContainsFunc(merged.Had, commits[0].Alike) || slices.ContainsFunc(commits, func(commit chain.Commit) bool { return commit.ID == merged.Head }) {
			c.Graph.Adopt(p, merged)
		}
	}
}

// reviewMerges looks at what each new merge means for others.
func (c *Chains) reviewMerges(ctx context.Context) error {
	for _, p := range c.Graph.All() {
		if p.State != forge.Merged {
			continue
		}
		parent := c.Graph[p.Parent]
		if parent != nil && parent.State == forge.Merged && (p.Recheck || parent.Recheck) {
			if err := c.checkStranded(ctx, p, parent); err != nil {
				return err
			}
		}
		p.Stranded = p.Stranded || c.Graph[p.DeadBase] != nil
		if p.Recheck {
			if err := c.findProgressConflicts(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkStranded goes by ancestry as well as by time, which forges give only to the second.
func (c *Chains) checkStranded(ctx context.Context, p, parent *graph.PR) error {
	landed := cmp.Or(p.Landed, p.Head)
	onTop, err := c.Repo.Holds(ctx, landed, parent.Head)
	p.Stranded = p.MergedAt.After(parent.MergedAt) || onTop && landed != parent.Head
	p.Recheck = p.Recheck || p.Stranded
	return err
}

// findProgressConflicts marks the pull requests that a merge put in conflict in progress files alone.
func (c *Chains) findProgressConflicts(ctx context.Context, merged *graph.PR) error {
	siblings := slices.DeleteFunc(c.Graph.All(), func(p *graph.PR) bool {
		return p.State != forge.Open || p.Base != merged.Base || p.Fork || p.Due > graph.NotDue || c.Branches.Fixed(p.Branch) || c.Snapshot.Heads[p.Branch] == "" ||
			slices.Contains(p.Parts, merged.Number) // the original of a split stays as it is
	})
	base := c.Snapshot.Heads[merged.Base]
	if len(siblings) == 0 || base == "" {
		return nil
	}
	progress, err := c.progressTouched(ctx, merged)
	if len(progress) == 0 {
		return err
	}
	for _, p := range siblings {
		files, mendable, err := c.replayer.Conflicts(ctx, base, p.Head)
		if err != nil {
			return err
		}
		if mendable && slices.ContainsFunc(files, func(file string) bool { return slices.Contains(progress, file) }) {
			p.Owe(graph.FollowTrunk)
		}
	}
	return nil
}

func (c *Chains) progressTouched(ctx context.Context, merged *graph.PR) ([]string, error) {
	ids, err := c.inMirror(ctx, append(idsOf(merged.Had), merged.Landed)...)
	if err != nil {
		return nil, err
	}
	paths, err := c.Repo.Mirror.TouchedPaths(ctx, ids)
	return slicesx.Filter(paths, spec.ProgressAmong(paths)), err
}
