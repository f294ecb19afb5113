package restack

import (
	"context"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
)

// owePipelines stores, before a push, which of its moves the forge will give no pipeline.
func (c *Chains) owePipelines(ctx context.Context, batch []*graph.Step) error {
	if c.forge.Pipelines == nil {
		return nil
	}
	var branches []string
	for _, step := range batch {
		branches = append(branches, step.PR.Branch)
	}
	slices.Sort(branches) // git sends the branches that exist by name
	skipped, changed := c.forge.Pipelines.Skipped(branches), false
	for _, step := range batch {
		owed := slices.Contains(skipped, step.PR.Branch)
		step.Move.PipelineOwed, changed = owed, changed || owed != step.Move.PipelineOwed
	}
	if !changed {
		return nil
	}
	return c.save(ctx)
}

// notePipelineFault asks once for a whole push, and only to inform people.
func (c *Chains) notePipelineFault(ctx context.Context, batch []*graph.Step) {
	if c.forge.Pipelines == nil {
		return
	}
	fault, err := c.forge.Pipelines.PipelineFault(ctx, batch[0].Move.To)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Cannot tell whether the pipelines of a restack can start")
	}
	for _, step := range batch {
		step.Move.PipelineFault = fault
	}
}

// startPipelines starts those that a chain is owed. One that the forge refuses is left to people.
func (c *Chains) startPipelines(ctx context.Context, plan *graph.Plan) error {
	if c.forge.Pipelines == nil {
		return nil
	}
	for _, step := range plan.Steps {
		p, move := step.PR, step.PR.Moved
		if move == nil || !move.PipelineOwed || move.To != p.Head {
			continue
		}
		err := c.forge.Pipelines.StartSkipped(ctx, p.Number, move.To)
		if err != nil && !saidNo(err) {
			return fmt.Errorf("start the pipeline of %s: %w", p.Link, err)
		}
		move.PipelineOwed = false
		if err != nil && move.PipelineFault == "" {
			move.PipelineFault = err.Error()
		}
	}
	return nil
}

// startPiecePipelines starts those that the forge skipped in the push of a split. Git sends new branches in the order given.
func (s *splitter) startPiecePipelines(ctx context.Context, pieces []*piece) error {
	if s.forge.Pipelines == nil {
		return nil
	}
	var branches []string
	for _, p := range pieces {
		branches = append(branches, p.Branch)
	}
	skipped := s.forge.Pipelines.Skipped(branches)
	for _, p := range pieces {
		if !slices.Contains(skipped, p.Branch) {
			continue
		}
		if err := s.forge.Pipelines.StartSkipped(ctx, p.pull.Number, p.head); saidNo(err) {
			zerolog.Ctx(ctx).Warn().Err(err).Int("pr", p.pull.Number).Msg("The forge does not start the pipeline of a part")
		} else if err != nil {
			return fmt.Errorf("start the pipeline of %s: %w", p.pull.Link, err)
		}
	}
	return nil
}
