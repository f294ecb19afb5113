package main

import (
	"cmp"
	"context"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type validateCommand struct {
	Spec string `placeholder:"S" predictor:"spec" help:"Check only this spec."`
	jsonFlag
}

func (validateCommand) Help() string {
	return `It exits with 1 if there are errors; warnings do not count. It needs no token.

Examples:

  harness validate
  harness validate --spec 006 --json`
}

func (c *validateCommand) Run(ctx context.Context) error {
	return inCheckout(ctx, checkout.OpenAnyway, func(here *checkout.Checkout) error {
		found, err := here.Validate(ctx, c.Spec)
		return cmp.Or(c.show(found, err), found.Err())
	})
}
