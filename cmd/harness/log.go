package main

import (
	"context"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type logCommand struct {
	remoteFlag
	jsonFlag
}

func (logCommand) Help() string {
	return `On a trunk, it draws every chain. It fetches nothing, and without the forge it draws the branches alone.

Examples:

  harness log
  harness log --json`
}

func (c *logCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.Log(ctx))
}
