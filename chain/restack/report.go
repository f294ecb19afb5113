package restack

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
)

// CommentKey names a pull request's chain comment.
const CommentKey = "chain"

// report starts a chain's skipped pipelines, and brings its statuses and comments up to date. What has not changed costs no request.
func (c *Chains) report(ctx context.Context, plan *graph.Plan) error {
	unstarted := c.startPipelines(ctx, plan)
	plan = withOneWait(plan)
	for _, step := range plan.Steps {
		if err := c.reportStep(ctx, plan, step); err != nil {
			return errors.Join(unstarted, err)
		}
	}
	return unstarted
}

// withOneWait shows all that wait for a landing alike, so that nothing is written to one as its turn comes nearer.
func withOneWait(plan *graph.Plan) *graph.Plan {
	shown, deferred := *plan, map[*graph.Node]bool{}
	shown.Steps = slices.Clone(plan.Steps)
	for i, step := range plan.Steps {
		if step.Verdict == graph.Waiting && step.PR.Deferred && deferred[step.Parent] {
			shown.Steps[i] = new(*step)
			shown.Steps[i].Verdict = graph.Deferred
		}
		deferred[step.Node] = shown.Steps[i].Verdict == graph.Deferred
	}
	return &shown
}

// reportEnded writes the last chain comment of a pull request that has just ended.
func (c *Chains) reportEnded(ctx context.Context, p *graph.PR, applied []*graph.Plan) error {
	if !p.Recheck || p.IsOpen() || c.Only != 0 && !isBelow(applied, p) {
		return nil
	}
	if parent := c.Graph[cmp.Or(p.Parent, p.DeadBase)]; p.Stranded && parent != nil {
		target, _ := c.Graph.Target(parent)
		return c.Board.Put(ctx, p.Conversation(), CommentKey, render.Stranded(p.Pull, parent.Pull, target))
	}
	return c.Board.Update(ctx, p.Conversation(), CommentKey, render.ChainEnded(p.Pull))
}

func isBelow(plans []*graph.Plan, p *graph.PR) bool {
	return slices.ContainsFunc(plans, func(plan *graph.Plan) bool {
		return slices.ContainsFunc(plan.Below, func(pull forge.Pull) bool { return pull.Number == p.Number })
	})
}

func (c *Chains) reportStep(ctx context.Context, plan *graph.Plan, step *graph.Step) error {
	p := step.PR
	if c.Forge.Pipelines != nil {
		return c.Board.Put(ctx, p.Conversation(), CommentKey, render.ChainBesidePipelines(plan, step))
	}
	status := render.ChainStatus(step)
	// A pull request that was never marked needs no all-clear.
	if status.State != forge.Success || p.Status.State != "" && p.Status.State != forge.Success {
		if err := c.setStatus(ctx, p, status); err != nil {
			return err
		}
	}
	if p.NativeStack {
		return c.Board.Update(ctx, p.Conversation(), CommentKey, render.Chain(plan, step))
	}
	return c.Board.Put(ctx, p.Conversation(), CommentKey, render.Chain(plan, step))
}

// unconfirmedMark may or may not be on the forge, and has to be cleared.
var unconfirmedMark = forge.Status{State: forge.Pending}

func (c *Chains) setStatus(ctx context.Context, p *graph.PR, status forge.Status) error {
	status.Commit = p.Head
	if status == p.Status {
		return nil
	}
	p.Status = unconfirmedMark
	err := c.Forge.Editor.SetStatus(ctx, status)
	if errors.Is(err, forge.ErrRejected) || errors.Is(err, forge.ErrNotFound) {
		zerolog.Ctx(ctx).Warn().Err(err).Int("pr", p.Number).Msg("The forge does not take the chain's status")
	} else if err != nil {
		return err
	}
	p.Status = status
	return nil
}
