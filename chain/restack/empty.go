package restack

import (
	"context"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/git"
)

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
	empty, err := c.Repo.Mirror.WriteCommit(ctx, git.Commit{Tree: below.Tree, Parents: []string{head}, Message: message}, c.Repo.By)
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
