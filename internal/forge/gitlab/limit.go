package gitlab

import "github.com/agentharness/agent-harness/internal/forge"

func (c *client) RateLimit() forge.RateLimit { return c.forge.RateLimit() }
