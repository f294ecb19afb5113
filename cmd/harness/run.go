package main

import (
	"context"
	"errors"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/agentharness/agent-harness/internal/checkout"
	"github.com/agentharness/agent-harness/internal/run"
)

type agentFlags struct {
	Agent   string `placeholder:"A" predictor:"agent" help:"The agent, if not agents.default."`
	Message string `short:"m" placeholder:"TEXT" help:"Extra instructions for the agent."`
}

type runCommand struct {
	What []string `arg:"" predictor:"task" help:"Ids, a range such as T005-T008, 'phase 3', US1, next or all."`
	agentFlags
	specFlag
	NoVerify bool `help:"Do not run run.verify."`
	Force    bool `help:"Run tasks whose dependencies are not done."`
	Again    bool `help:"Do completed tasks again."`

	Stack, Parallel botOnly `hidden:""`

	remoteFlag
	jsonFlag
}

func (runCommand) Help() string {
	return `Your own agent works in a throwaway worktree, with your login and no sandbox. Nothing is pushed. After Ctrl-C, the same command goes on from the work so far.

Examples:

  harness run T003
  harness run phase 2 --agent codex -m "Keep the public API as it is."`
}

func (c *runCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	request := run.Request{Agent: c.Agent, Instructions: c.Message, NoVerify: c.NoVerify, Force: c.Force, Again: c.Again}
	return c.conclude(here.Run(ctx, c.Spec, strings.Join(c.What, " "), request))
}

type retryCommand struct {
	agentFlags
	remoteFlag
	jsonFlag
}

func (retryCommand) Help() string {
	return "Examples:\n\n  harness retry\n  harness retry -m \"The fixture is in testdata.\""
}

func (c *retryCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.conclude(here.Retry(ctx, c.Agent, c.Message))
}

// botOnly is a flag of the comment command that a checkout knows only to say where it belongs.
type botOnly bool

func (*botOnly) IsBool() bool { return true }

func (*botOnly) Decode(*kong.DecodeContext) error {
	return errors.New("this opens pull requests, and a run in a checkout pushes nothing.\n" +
		"Give the command to the bot, in a comment on a pull request or an issue: /harness run all --stack\n" +
		"Or run without it, open a pull request, and cut that by phase with 'harness split --apply'")
}
