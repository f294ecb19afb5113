package main

import (
	"context"
	"fmt"

	"github.com/agentharness/agent-harness/internal/checkout"
	"github.com/agentharness/agent-harness/internal/spec"
)

type contextCommand struct {
	Task   string `arg:"" optional:"" predictor:"task" help:"The task to put first. The default is the one in progress, or the next."`
	Budget int    `placeholder:"BYTES" help:"The most text to print: 163840 by default, and at least 4096."`
	specFlag
	remoteFlag
	jsonFlag
}

func (contextCommand) Help() string {
	return `Examples:

  claude "$(harness context T003 --budget 100000)"
  harness context --json`
}

func (c *contextCommand) Run(ctx context.Context) error {
	if c.Budget != 0 && c.Budget < spec.MinBudget {
		return usageError{fmt.Errorf("--budget must be at least %d", spec.MinBudget)}
	}
	return inCheckout(ctx, c.open, func(here *checkout.Checkout) error {
		return c.show(here.Context(ctx, c.Spec, c.Task, c.Budget))
	})
}
