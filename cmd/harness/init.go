package main

import (
	"context"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type initCommand struct {
	jsonFlag
}

func (initCommand) Help() string {
	return `Writes .agent-harness.yml if there is none, with proposals for run.install and run.verify, and has git merge progress files by their meaning. Run it once in each clone.

Example:

  harness init`
}

func (c *initCommand) Run(ctx context.Context) error {
	return inCheckout(ctx, checkout.OpenAnyway, func(here *checkout.Checkout) error {
		return c.show(here.Init(ctx))
	})
}
