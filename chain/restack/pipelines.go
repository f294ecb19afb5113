package restack

import (
	"context"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// owePipelines stores, before a push, which of its moves the forge will give no pipeline.
func (c *Chains) owePipelines(ctx context.Context, batch []*graph.Step) error {
	if c.Forge.Pipelines == nil {
		return nil
	}
	branches := slicesx.Map(batch, func(step *graph.Step) string { return step.PR.Branch })
	slices.Sort(branches) // git sends the branches that exist by name
	skipped, changed := c.Forge.Pipelines.Skipped(branches), false
	for _, step := range batch {
		owed := slices.Contains(skipped, step.PR.Branch)
		step.Move.PipelineOwed, changed = owed, changed || owed != step.Move.PipelineOwed
	}
	if !changed {
		return nil
	}
	return c.Save(ctx)
}

// notePipelineFault asks once for a whole push, and only to inform people.
func (c *Chains) notePipelineFault(ctx context.Context, batch []*graph.Step) {
	if c.Forge.Pipelines == nil {
		return
	}
	fault, err := c.Forge.Pipelines.PipelineFault(ctx, batch[0].Move.To)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Cannot tell whether the pipelines of a restack can start")
	}
	for _, step := range batch {
		step.Move.PipelineFault = fault
	}
}

// startPipelines starts the pipelines that a chain is owed. One that the forge refuses is left to people.
func (c *Chains) startPipelines(ctx context.Context, plan *graph.Plan) error {
	if c.Forge.Pipelines == nil {
		return nil
	}
	for _, step := range plan.Steps {
		p, move := step.PR, step.PR.Moved
		if move == nil || !move.PipelineOwed || move.To != p.Head {
			continue
		}
		err := c.Forge.Pipelines.StartSkipped(ctx, p.Number, move.To)
		if err != nil && !forge.Refused(err) {
			return fmt.Errorf("start the pipeline of %s: %w", p.Link, err)
		}
		move.PipelineOwed = false
		if err != nil && move.PipelineFault == "" {
			move.PipelineFault = err.Error()
		}
	}
	return nil
}
