package main

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type recoverCommand struct {
	Rollback bool   `xor:"mode" help:"Undo each operation, where that loses no work, rather than finish it."`
	DryRun   bool   `xor:"mode" help:"Only list the open operations."`
	Spec     string `placeholder:"S" predictor:"spec" help:"Recover only this spec."`
	remoteFlag
	jsonFlag
}

func (recoverCommand) Help() string {
	return `Examples:

  harness recover
  harness recover --rollback`
}

func (c *recoverCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	report, err := here.Recover(ctx, c.Spec, c.Rollback, c.DryRun)
	if len(report.Operations) == 0 {
		return c.show(report, err)
	}
	return errors.Join(c.show(report, nil), err)
}
