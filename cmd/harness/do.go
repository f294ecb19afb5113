package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/agentharness/agent-harness/internal/checkout"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

// words are a person's own, as arguments or on standard input.
type words struct {
	Text  []string `arg:"" help:"Your words, or - to read them from standard input. Quote them if they hold anything like an option."`
	Agent string   `placeholder:"A" predictor:"agent" help:"The agent, if not agents.default."`
}

func (w words) request() (run.Request, error) {
	request := run.Request{Agent: w.Agent, Text: strings.Join(w.Text, " ")}
	if request.Text != "-" {
		return request, nil
	}
	text, err := io.ReadAll(io.LimitReader(os.Stdin, kinds.MaxRequestBytes+1))
	if err := cmp.Or(err, kinds.CheckLength(string(text))); err != nil {
		return request, err
	}
	text, err = document.UTF8(text)
	request.Text = strings.ReplaceAll(string(text), "\r\n", "\n")
	return request, err
}

type doCommand struct {
	words
	NoVerify bool `help:"Do not run run.verify."`
	remoteFlag
	jsonFlag
}

func (doCommand) Help() string {
	return `It needs no spec. Your own agent works in a throwaway worktree, with your login and no sandbox. Nothing is pushed. After Ctrl-C, the same command goes on from the work so far.

Examples:

  harness do "Rename fetchAll to listOrders, in the docs too."
  harness do --agent codex - < request.md`
}

func (c *doCommand) Run(ctx context.Context) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	request.NoVerify = c.NoVerify
	return inCheckout(ctx, c.open, func(here *checkout.Checkout) error { return c.conclude(here.Do(ctx, request)) })
}

type askCommand struct {
	words
	remoteFlag
	jsonFlag
}

func (askCommand) Help() string {
	return `Your own agent reads the last commit in a throwaway worktree, with your login and no sandbox. What it writes there is discarded.

Examples:

  harness ask "Why does the retry loop sleep first?"`
}

func (c *askCommand) Run(ctx context.Context) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	return inCheckout(ctx, c.open, func(here *checkout.Checkout) error { return c.conclude(here.Ask(ctx, request)) })
}
