package main

import (
	"context"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type statusCommand struct {
	specFlag
	remoteFlag
	jsonFlag
}

func (statusCommand) Help() string {
	return `With a token for the forge, pull requests and reviews are as they are now.

Examples:

  harness status
  harness status --spec 006 --json`
}

func (c *statusCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.Status(ctx, c.Spec))
}
