package main

import (
	"context"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/checkout"
)

type pullFlag struct {
	PR int `placeholder:"NUMBER" help:"The pull request, if not the current branch's."`
}

type restackCommand struct {
	pullFlag
	Trunk  bool `help:"Bring the whole chain onto the present head of its trunk."`
	DryRun bool `help:"Print the plan, and change nothing."`
	Keep   bool `xor:"answer" help:"Keep this pull request's commits that are in doubt."`
	Drop   bool `xor:"answer" help:"Drop them."`
	remoteFlag
	jsonFlag
}

func (restackCommand) Help() string {
	return `It does on the forge what the bot would, with your token, and touches no branch here: 'harness pull' does that.

Examples:

  harness restack --dry-run
  harness restack && harness pull
  harness restack --trunk && harness pull`
}

func (c *restackCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.conclude(here.Restack(ctx, c.PR, restack.Request{Trunk: c.Trunk, DryRun: c.DryRun, Keep: c.Keep, Drop: c.Drop}))
}

type undoCommand struct {
	pullFlag
	remoteFlag
	jsonFlag
}

func (undoCommand) Help() string { return "Examples:\n\n  harness undo\n  harness undo --pr 12" }

func (c *undoCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.Undo(ctx, c.PR))
}
