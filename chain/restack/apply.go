package restack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// apply carries plans out, and returns those that it could. Retargeting comes
// before the push, so that CI which is filtered on the new base runs, and
// reopening before both, since a forge will not reopen a pull request whose branch was rewritten.
func (c *Chains) apply(ctx context.Context, plans []*graph.Plan) (applied []*graph.Plan, err error) {
	var moves []*graph.Step
	var failures []error
	for _, plan := range plans {
		own := slicesx.Filter(plan.Steps, func(s *graph.Step) bool { return s.Move != nil })
		if err := c.prepare(ctx, plan, own); err != nil {
			failures = append(failures, err)
			if errors.Is(err, ErrReplan) {
				return nil, errors.Join(failures...)
			}
			continue
		}
		applied, moves = append(applied, plan), append(moves, own...)
	}
	failures = append(failures, c.deleteRestored(ctx))
	if err := errors.Join(c.push(ctx, moves), c.Save(ctx)); err != nil {
		return nil, errors.Join(append(failures, err)...)
	}
	return applied, errors.Join(failures...)
}

// prepare does all of a plan that comes before the push. It marks only the lowest pull requests that move, which a merge
// would bring stale commits from. Those above them are right as they stand, and the same push moves their bases.
func (c *Chains) prepare(ctx context.Context, plan *graph.Plan, moves []*graph.Step) error {
	var unmarked []*graph.PR
	moving := map[*graph.Node]bool{}
	for _, step := range moves {
		moving[step.Node] = true
		switch p := step.PR; {
		case p.Status.State == forge.Pending && p.Status.Commit == p.Head:
		case moving[step.Parent]:
			p.Status = unconfirmedMark // its new head needs the all-clear, which a rule may require
		default:
			unmarked = append(unmarked, p)
		}
	}
	if err := c.storeIntents(ctx, moves); err != nil {
		return err
	}
	for _, p := range unmarked {
		if err := c.setStatus(ctx, p, render.RestackingStatus()); err != nil {
			return err
		}
	}
	for _, step := range plan.Steps {
		if err := c.retarget(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// storeIntents stores the moves, and keeps the heads that they replace.
func (c *Chains) storeIntents(ctx context.Context, moves []*graph.Step) error {
	if len(moves) == 0 {
		return nil
	}
	old := map[string]string{}
	for _, step := range moves {
		step.PR.Intent, step.PR.Recheck = step.Move, true
		old[undoRefs+step.Move.From] = step.Move.From
	}
	if err := c.Repo.PinRefs(ctx, old); err != nil {
		return err
	}
	return c.Save(ctx)
}

// confirm records that a pull request's intended move has happened.
func (c *Chains) confirm(p *graph.PR) {
	p.Moved, p.Head, p.Intent = p.Intent, p.Intent.To, nil
	p.Moved.At = time.Now().UTC()
	p.HeadSince, p.Kept = p.Moved.At, append(p.Kept, p.Moved.Kept...)
	if p.Moved.Merged {
		p.Superseded = append(p.Superseded, p.Moved.Superseded...)
	} else {
		p.Superseded = nil
	}
	if p.Moved.Undo {
		p.Undos = append(p.Undos, p.Moved.Batch)
		p.Due = graph.FollowParent // so that the next restack does it all again
		return
	}
	p.Due, p.Answer = graph.NotDue, nil
	for _, child := range c.Graph {
		if _, parent := c.Graph.Target(child); parent == p && child.IsOpen() {
			child.Owe(graph.FollowParent)
		}
	}
}

func (c *Chains) retarget(ctx context.Context, step *graph.Step) error {
	p := step.PR
	if step.Retarget == "" {
		return nil
	}
	err := c.reopen(ctx, p)
	if err == nil {
		err = c.Forge.Editor.Retarget(ctx, p.Number, step.Retarget)
	}
	if _, refused := errors.AsType[*git.RefusedError](err); refused || errors.Is(err, forge.ErrRejected) {
		// Most often the forge has just closed it, which the next look shows, and which voids this.
		p.Rejection = &graph.Rejection{Rule: forge.RuleUnknown, Output: err.Error()}
		return errors.Join(ErrReplan, c.Save(ctx))
	}
	if err != nil {
		return fmt.Errorf("retarget %s: %w", p.Link, err)
	}
	c.Graph.Retarget(step.Node, graph.Retarget{Base: step.Retarget, At: time.Now().UTC()})
	return c.Save(ctx)
}

// reopen brings back a pull request that the forge closed, for which its base must exist.
func (c *Chains) reopen(ctx context.Context, p *graph.PR) error {
	if !p.Reopen {
		return nil
	}
	if parent := c.Graph[p.Parent]; c.Snapshot.Heads[p.Base] == "" {
		if _, err := c.Repo.Obtain(ctx, parent.Head, parent.HeadRef); err != nil {
			return err
		}
		parent.Restored = true
		if err := c.Save(ctx); err != nil {
			return err
		}
		if err := c.Repo.Push(ctx, forge.ForRestack, git.Update{Branch: p.Base, To: parent.Head}); err != nil {
			return err
		}
	}
	if err := c.Forge.Editor.Reopen(ctx, p.Number); err != nil {
		return err
	}
	p.State, p.Reopen = forge.Open, false
	return nil
}

// deleteRestored removes the branches that reopen brought back, once nothing is aimed at them.
func (c *Chains) deleteRestored(ctx context.Context) error {
	all := c.Graph.All()
	for _, parent := range all {
		if !parent.Restored || slices.ContainsFunc(all, func(p *graph.PR) bool { return p.State == forge.Open && p.Base == parent.Branch }) {
			continue
		}
		if c.Snapshot.Heads[parent.Branch] == parent.Head {
			err := c.Repo.Push(ctx, forge.ForRestack, git.Update{Branch: parent.Branch, From: parent.Head})
			// If someone has pushed to it, or a rule protects it, it stays.
			if _, refused := errors.AsType[*git.RefusedError](err); err != nil && !refused {
				return err
			}
		}
		parent.Restored = false
	}
	return nil
}
