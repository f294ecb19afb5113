package main

import (
	"context"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type pullCommand struct {
	DryRun bool `help:"Fetch, and say what would move."`
	remoteFlag
	jsonFlag
}

func (pullCommand) Help() string {
	return `Unpushed commits are kept, on every branch of the chain. After a conflict nothing has changed. It needs no token.

Examples:

  harness pull
  harness pull --dry-run`
}

func (c *pullCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.Pull(ctx, c.DryRun))
}
