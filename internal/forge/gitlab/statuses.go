package gitlab

import (
	"context"

	"github.com/agentharness/agent-harness/internal/forge"
)

var _ forge.Pipelines = (*client)(nil)

// SetStatus sets none. It would join the commit's pipeline, and could hold that up or turn it green.
func (c *client) SetStatus(context.Context, forge.Status) error { return nil }

// SetCheck sets none, like SetStatus.
func (c *client) SetCheck(context.Context, forge.Check) error { return nil }
