package main

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type submitCommand struct {
	Draft  bool `help:"Open new pull requests as drafts."`
	DryRun bool `help:"Fetch, and say what would be done."`
	remoteFlag
	jsonFlag
}

func (submitCommand) Help() string {
	return `It takes the branches below and above this one, which it finds in git's history. It never overwrites a commit that the branch here has not held, and after a conflict nothing has changed.

Examples:

  git switch -c parser && git commit -am "Add the parser"
  git switch -c printer && git commit -am "Add the printer"
  harness submit --dry-run
  harness submit --draft`
}

func (c *submitCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	report, err := here.Submit(ctx, checkout.SubmitOptions{Draft: c.Draft, DryRun: c.DryRun})
	if report.Branches == nil {
		return err
	}
	return errors.Join(c.show(report, nil), err) // what was done before a failure
}
