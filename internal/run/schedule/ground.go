package schedule

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
)

// Ground is the branch that a new pull request is built on.
type Ground struct {
	Branch, Head string
	// Parent is that branch's open pull request, or zero.
	Parent   forge.Pull
	Snapshot *repository.Snapshot
}

// Ground finds where a pull request's work is now: on its branch, or wherever that was merged to. With 0, it is the default branch.
func (s *Runs) Ground(ctx context.Context, number int) (g Ground, err error) {
	merged := false
	for seen := []int{0}; !slices.Contains(seen, number); {
		seen = append(seen, number)
		pull, err := s.readParent(ctx, number)
		if err != nil {
			return g, err
		}
		if pull.State == forge.Open {
			g.Branch, g.Parent = pull.Branch, pull
			break
		}
		g.Branch, merged = pull.Base, true
		number, err = s.receiver(ctx, pull)
		if err != nil {
			return g, err
		}
	}
	if merged { // perhaps since this pass fetched
		if _, err := s.Repo.Fetch(ctx); err != nil {
			return g, err
		}
	}
	g.Snapshot, err = s.Repo.Snapshot(ctx)
	if err != nil {
		return g, err
	}
	g.Branch = cmp.Or(g.Branch, g.Snapshot.Default)
	g.Head = g.Snapshot.Heads[g.Branch]
	if g.Head == "" {
		return g, refusal.New(render.BranchGone(g.Branch))
	}
	if fault := g.Snapshot.Misconfigured(); fault != nil {
		return g, refusal.New(render.ConfigFault(fault))
	}
	return g, nil
}

// readParent refuses a pull request that cannot be built on.
func (s *Runs) readParent(ctx context.Context, number int) (forge.Pull, error) {
	pull, err := s.readPull(ctx, number)
	if p := s.Chains.Graph[number]; err == nil && pull.State == forge.Closed && p != nil && p.Live() {
		// The forge may have closed it along with its merged parent's branch, which a restack mends.
		_, err = s.Chains.Converge(ctx)
		if err == nil {
			pull, err = s.readPull(ctx, number)
		}
	}
	switch {
	case err != nil:
		return pull, err
	case pull.State == forge.Closed:
		return pull, refusal.New(render.ClosedBelow(pull))
	case pull.Fork:
		return pull, errFork
	}
	if n := s.Chains.Graph.Find(number); n != nil {
		if _, below := s.Chains.Graph.Target(n.Root().PR); below != nil && !below.Live() {
			return pull, refuseEnded(below)
		}
	}
	return pull, nil
}

// refuseEnded is for a pull request that ended without a merge, and that work is built on.
func refuseEnded(p *graph.PR) error {
	if restack.Deleted(p) {
		return refusal.New(render.Deleted(p.Conversation()))
	}
	return refusal.New(render.ClosedBelow(p.Pull))
}

// receiver returns the pull request that took in a merged one, or 0.
func (s *Runs) receiver(ctx context.Context, merged forge.Pull) (int, error) {
	snapshot, err := s.Repo.Snapshot(ctx)
	if err != nil || snapshot.IsTrunk(merged.Base) {
		return 0, err
	}
	pulls, err := s.Forge.Pulls.PullsFrom(ctx, merged.Base)
	number := 0
	for _, pull := range pulls {
		if pull.State == forge.Open {
			return pull.Number, err
		} else if pull.State == forge.Merged && !pull.MergedAt.Before(merged.MergedAt) {
			number = pull.Number
		}
	}
	return number, err
}

// groundOf aims a layer that has no branch yet at its ground, and checks that it may make that branch.
func (s *Runs) groundOf(ctx context.Context, r *run.Run) (Ground, error) {
	g, err := s.Ground(ctx, r.Layer.On)
	if err != nil {
		return g, err
	}
	r.Pull.Base = g.Branch
	name := r.Pull.Branch
	if g.Snapshot.IsTrunk(name) {
		return g, refusal.New(render.BranchIsTrunk(name))
	}
	for _, branch := range slices.Sorted(maps.Keys(g.Snapshot.Heads)) {
		if g.Snapshot.Heads[branch] != "" && (branch == name || git.Nested(branch, name)) {
			return g, refusal.New(render.BranchTaken(name, branch, s.pullOf(branch)))
		}
	}
	return g, s.Repo.CheckBranch(ctx, forge.ForAgentWork, name, true)
}

// pullOf returns a branch's open pull request, else its latest that is remembered, else nil.
func (s *Runs) pullOf(branch string) (pull *forge.Pull) {
	for _, p := range s.Chains.Graph.All() {
		if !p.Fork && p.Branch == branch && (pull == nil || pull.State != forge.Open) {
			pull = &p.Pull
		}
	}
	return pull
}
