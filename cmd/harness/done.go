package main

import (
	"context"
	"strings"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type doneCommand struct {
	Tasks []string `arg:"" predictor:"task" help:"Ids, ranges, \"phase 3\" or US1."`
	specFlag
	jsonFlag
}

func (doneCommand) Help() string {
	return `It commits nothing; harness sync does.

Examples:

  harness done T003
  harness done T005-T008 --spec 006`
}

func (c *doneCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.Done(ctx, c.Spec, strings.Join(c.Tasks, " ")))
}
