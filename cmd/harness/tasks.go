package main

import (
	"context"
	"errors"
	"os"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type tasksCommand struct {
	File string `arg:"" optional:"" predictor:"file" help:"A task list anywhere. The default is that of the current spec."`
	specFlag
	jsonFlag
}

func (tasksCommand) Help() string {
	return `Examples:

  harness tasks
  harness tasks --json specs/006-shelves/tasks.md`
}

func (c *tasksCommand) Run(ctx context.Context) error {
	if c.File != "" && c.Spec != "" {
		return usageError{errors.New("give a file or --spec, not both")}
	}
	if c.File != "" {
		return c.show(checkout.TasksIn(c.File, os.Stderr))
	}
	return inCheckout(ctx, checkout.Open, func(here *checkout.Checkout) error {
		return c.show(here.Tasks(ctx, c.Spec))
	})
}
