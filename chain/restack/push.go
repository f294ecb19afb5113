package restack

import (
	"context"
	"errors"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
)

// push moves all branches in one atomic push. If the forge caps the size of a
// push, or refuses without saying which branch is at fault, it goes on with
// smaller ones from the bottom up, so that a branch never moves before its base.
func (c *Chains) push(ctx context.Context, moves []*graph.Step) error {
	var outcome error
	for size := len(moves); len(moves) > 0; {
		batch := moves[:min(size, len(moves))]
		err := c.pushBatch(ctx, batch)
		refused, isRefusal := errors.AsType[*git.RefusedError](err)
		switch {
		case err == nil:
			moves = moves[len(batch):]
		case errors.Is(err, git.ErrNotAtomic):
			size = 1
		case !isRefusal:
			return err
		case refused.Stale:
			return ErrReplan
		case len(batch) > 1 && c.Repo.Forge.RefusedBy(refused.Output) == forge.RuleRefLimit:
			size = (len(batch) + 1) / 2
		case len(batch) > 1 && len(refused.Branches) > 1:
			size = 1
		default:
			moves, outcome = c.withoutRefused(moves, refused), ErrReplan
		}
	}
	return outcome
}

func (c *Chains) pushBatch(ctx context.Context, batch []*graph.Step) error {
	updates := make([]git.Update, len(batch))
	for i, step := range batch {
		updates[i] = git.Update{Branch: step.PR.Branch, From: step.Move.From, To: step.Move.To}
	}
	if err := c.owePipelines(ctx, batch); err != nil {
		return err
	}
	if err := c.Repo.Push(ctx, forge.ForRestack, updates...); err != nil {
		return err
	}
	c.notePipelineFault(ctx, batch)
	for _, step := range batch {
		zerolog.Ctx(ctx).Info().Int("pr", step.Number).Str("from", step.Move.From).Str("to", step.Move.To).Msg("Moved a branch")
		c.Graph.Record(step.PR, step.Copies)
		c.confirm(step.PR)
	}
	return nil
}

// withoutRefused records a refusal, and drops the move at fault with all that are built on it.
func (c *Chains) withoutRefused(moves []*graph.Step, refused *git.RefusedError) []*graph.Step {
	culprit := moves[max(0, slices.IndexFunc(moves, func(s *graph.Step) bool { return s.PR.Branch == refused.Branches[0] }))]
	if !culprit.Move.Undo {
		culprit.PR.Owe(culprit.Due)
	}
	culprit.PR.Rejection = &graph.Rejection{Rule: c.Repo.Forge.RefusedBy(refused.Output), Output: refused.Output}
	above := culprit.Walk()
	return slices.DeleteFunc(slices.Clone(moves), func(s *graph.Step) bool { return slices.Contains(above, s.Node) })
}

// MayPush reports whether the bot may give an open pull request a new head.
func (c *Chains) MayPush(number int) bool {
	return c.Graph.Find(number).Hold(c.Branches, c.queued[number]) == ""
}

// PushEmptyCommit puts one on head. It is a move like a restack's, so it has a lease and outlives a crash.
func (c *Chains) PushEmptyCommit(ctx context.Context, number int, head, onto, message string) error {
	n := c.Graph.Find(number)
	below, err := c.Repo.Mirror.ReadCommit(ctx, head)
	if err != nil {
		return err
	}
	empty, err := c.Repo.Mirror.WriteCommit(ctx, git.Commit{Tree: below.Tree, Parents: []string{head}, Message: c.signed(message)}, c.Repo.By)
	if err != nil {
		return err
	}
	if err := c.Repo.CheckCommits(ctx, n.PR.Branch, c.Branches.RulesOf(n.PR.Branch), empty); err != nil {
		return err
	}
	move := &graph.Move{Batch: c.batch, From: head, To: empty.ID, Onto: onto, Merged: true, Empty: true}
	_, err = c.apply(ctx, []*graph.Plan{{Steps: []*graph.Step{{Node: n, Number: number, Move: move, Copies: describe(empty)}}}})
	return err
}

// signed is for a commit that the bot is the author of.
func (c *Chains) signed(message string) string {
	return render.Commits{Commits: c.Snapshot.Config.Commits, Author: c.Repo.By}.Signed(message)
}
