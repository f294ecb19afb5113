package main

import (
	"context"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type syncCommand struct {
	specFlag
	Force bool `help:"Commit the progress even on a branch that has nothing to do with the spec."`
	remoteFlag
	jsonFlag
}

func (syncCommand) Help() string {
	return `Only the progress files are committed, but the push takes all commits of the branch. That push is never forced, and never goes to a trunk.

Example:

  harness done T003 && harness sync`
}

func (c *syncCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.Sync(ctx, c.Spec, c.Force))
}
