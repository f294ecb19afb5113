package restack

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Conflict is a pull request whose restack has stopped at a conflict.
type Conflict struct {
	git.Sides
	// Base is the branch that it belongs on.
	Base string

	planner planner
	history git.History
}

// Conflict does all that the chains are owed, and returns the conflict that
// then stops a pull request. If nothing or something else does, it refuses.
func (c *Chains) Conflict(ctx context.Context, pull forge.Pull) (*Conflict, error) {
	asked := c.Graph.Add(pull)
	asked.Rejection, asked.Recheck = nil, true
	plans, err := c.Converge(ctx)
	if err != nil {
		return nil, err
	}
	if conflicts, err := c.conflictsWithTrunk(ctx, asked); err != nil {
		return nil, err
	} else if conflicts {
		asked.Trusted = true
		asked.Owe(graph.FollowTrunk)
		plans, err = c.converge(ctx)
		if err != nil {
			return nil, err
		}
	}
	plan, step := stepOf(plans, asked)
	if step == nil || step.Verdict != graph.Conflict {
		return nil, refusal.New(render.NothingToResolve(plan, step))
	}
	p := planner{Chains: c, step: &graph.Step{Node: step.Node}, onto: c.Snapshot.Heads[step.Onto]}
	h, err := p.classify(ctx)
	if err != nil {
		return nil, err
	}
	work := p.selectCommits(h)
	history := git.History{Picks: work.rescued, Settled: work.settled, Own: work.own}
	if work.linear && !p.byMerge() && work.own != nil {
		history.Settled = append(history.Settled, work.own[0].FirstParent()) // as a replay of each commit takes it
	}
	return &Conflict{Sides: git.Sides{Onto: p.onto, Head: work.head}, Base: step.Onto, planner: p, history: history}, nil
}

// conflictsWithTrunk finds the conflict that no restack has met, since none follows a
// trunk: that of a pull request at the bottom with a sibling that was merged, for one.
func (c *Chains) conflictsWithTrunk(ctx context.Context, p *graph.PR) (bool, error) {
	n := c.Graph.Find(p.Number)
	if n == nil || n.Parent != nil || p.Verdict.Stops() || !c.Branches.Fixed(p.Base) && p.Verdict != graph.TrunkConflict {
		return false, nil
	}
	files, mendable, err := c.TrunkConflicts(ctx, p)
	return len(files) > 0 && !mendable, err
}

func stepOf(plans []*graph.Plan, p *graph.PR) (*graph.Plan, *graph.Step) {
	for _, plan := range plans {
		if step := slicesx.Find(plan.Steps, func(s *graph.Step) bool { return s.PR == p }); step != nil {
			return plan, step
		}
	}
	return nil, nil
}

// Rough does the restack with the conflicts left in. It writes to the mirror alone.
func (k *Conflict) Rough(ctx context.Context) (git.Rough, error) {
	return k.planner.replayer.Rough(ctx, k.Sides, k.history)
}

// Fits reports whether an earlier rough restack is still the one to resolve.
// It is after a trunk has moved on in other files, which no restack follows.
func (k *Conflict) Fits(ctx context.Context, rough git.Rough) (bool, error) {
	repo := k.planner.Repo
	if has, err := repo.Mirror.HasCommit(ctx, rough.Commit); !has || rough.Head != k.Head {
		return false, err
	}
	if rough.Onto == k.Onto || k.planner.step.Parent != nil {
		return rough.Onto == k.Onto, nil
	}
	if movedOn, err := repo.Mirror.Holds(ctx, k.Onto, rough.Onto); !movedOn {
		return false, err
	}
	own, err := rough.Changes(ctx, repo.Mirror)
	if err != nil {
		return false, err
	}
	since, err := repo.Mirror.ChangedPaths(ctx, git.Span{From: rough.Onto, To: k.Onto})
	return !slices.ContainsFunc(since, func(path string) bool { return slices.Contains(own, path) }), err
}

// Rewrite makes the commits of a restack that ends in the files of resolution, a commit on rough.
func (k *Conflict) Rewrite(ctx context.Context, rough git.Rough, resolution string) (git.Replayed, error) {
	p := k.planner
	files, err := p.Repo.Mirror.ReadCommit(ctx, resolution)
	if err != nil {
		return git.Replayed{}, err
	}
	if p.byMerge() {
		return p.replayer.WriteMerge(ctx, rough.Sides, files.Tree, p.mergeMessage())
	}
	return p.replayer.ReplayResolved(ctx, rough.Onto, k.history, files.Tree)
}

// resolved is the outcome of a replay, for as long as its sides stay where they are.
type resolved struct {
	*Conflict
	done git.Replayed
}

func (r *resolved) fits(p *planner) bool {
	return r != nil && r.planner.step.PR == p.step.PR && r.Sides == git.Sides{Onto: p.onto, Head: p.step.PR.Head}
}

// Push restacks the pull request to done, and those above it, as one move that
// an undo takes back. It reports false if a side moved first.
func (k *Conflict) Push(ctx context.Context, done git.Replayed) (bool, error) {
	c, p := k.planner.Chains, k.planner.step.PR
	c.resolved, c.batch, p.Recheck = &resolved{k, done}, rand.Text(), true
	defer func() { c.resolved = nil }()
	if err := c.Repo.CheckBranch(ctx, forge.ForAgentWork, p.Branch, false); err != nil {
		return false, err
	}
	p.AgentWork = true
	if err := c.readRules(ctx); err != nil {
		return false, err
	}
	plans, err := c.converge(ctx)
	if err != nil || p.OnceHad(done.Head) {
		return err == nil, err
	}
	if plan, step := stepOf(plans, p); step != nil && (step.Verdict == graph.Refused || step.Verdict == graph.Barred) {
		return false, refusal.New(render.NothingToResolve(plan, step))
	}
	return false, nil
}

// Reached reports whether a push of head, whose answer never came, reached a pull request.
func (c *Chains) Reached(ctx context.Context, pull forge.Pull, head string) (bool, error) {
	p := c.Graph.Add(pull)
	err := c.Observe(ctx)
	return p.OnceHad(head), err
}
