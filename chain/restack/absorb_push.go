package restack

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// Push moves all parts or none, with the pull requests that are built on them, as one move that an
// undo takes back. It returns ErrReplan if a branch moved first, and a refusal if the forge says no.
func (a *Absorption) Push(ctx context.Context) error {
	c := a.chains
	var parts []*graph.Step
	for _, part := range a.Parts {
		parts = append(parts, part.Step)
		part.PR.AgentWork = part.PR.AgentWork || part.Move.Absorbed
	}
	if err := c.readRules(ctx); err != nil { // a follower may get secrets
		return err
	}
	followers, err := c.followersOf(ctx, parts)
	if err != nil {
		return err
	}
	moves := slices.Concat(parts, followers)
	if err := c.prepare(ctx, &graph.Plan{}, moves); err != nil {
		return err
	}
	err = c.pushBatch(ctx, moves)
	if refused, ok := errors.AsType[*git.RefusedError](err); ok && !refused.Stale && followers != nil {
		// A follower, or their number, may be at fault. The next restack takes them, in the same batch.
		dropIntents(followers)
		err = c.pushBatch(ctx, parts)
	}
	refused, isRefusal := errors.AsType[*git.RefusedError](err)
	switch {
	case isRefusal && refused.Stale:
		err = ErrReplan
	case isRefusal:
		err = refusal.New(render.AbsorbRefused(refused.Output))
	case errors.Is(err, git.ErrNotAtomic):
		err = refusal.New(render.AbsorbNotAtomic)
	case err != nil:
		return err // it may have happened, which the intents will show
	}
	dropIntents(moves)
	return cmp.Or(c.Save(ctx), err)
}

func dropIntents(moves []*graph.Step) {
	for _, step := range moves {
		step.PR.Intent = nil
	}
}

// followersOf plans the restacks that moves set off. One that cannot be made is left to tell of itself, as after any push.
func (c *Chains) followersOf(ctx context.Context, moves []*graph.Step) (followers []*graph.Step, err error) {
	steps := map[*graph.Node]*graph.Step{}
	for _, step := range moves {
		steps[step.Node] = step
	}
	var diffs []diffPair
	for _, n := range moves[0].Walk() {
		if steps[n] != nil || steps[n.Parent] == nil {
			continue
		}
		p := planner{Chains: c, step: c.newStep(n, steps[n.Parent]), parent: steps[n.Parent]}
		if err := p.decide(ctx); err != nil {
			return nil, err
		}
		if p.step.Move != nil {
			steps[n], followers, diffs = p.step, append(followers, p.step), append(diffs, p.diffPair())
		}
	}
	return followers, c.compareDiffs(ctx, diffs)
}
