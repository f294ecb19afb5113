package restack

import (
	"context"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
)

// NoteOpened takes in a pull request that the bot opened on a writer's word. One
// that is built on another follows it, even if that has just been merged.
func (c *Chains) NoteOpened(ctx context.Context, pull forge.Pull, hasParent bool) error {
	p := c.Graph.Add(pull)
	p.Trusted = true
	if hasParent {
		p.Owe(graph.FollowParent)
	}
	return c.Save(ctx)
}
