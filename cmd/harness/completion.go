package main

import (
	"context"
	"fmt"
	"io"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/agentharness/agent-harness/internal/checkout"
	"github.com/agentharness/agent-harness/runner/profile"
)

// completionScripts have the shell run harness itself, with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -o default -C harness harness",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C harness harness",
	"fish": "complete --command harness --no-files --arguments '(env COMP_LINE=(commandline --current-process --cut-at-cursor) harness)'",
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCommand) Help() string {
	return `Examples, for the shell's start-up file:

  eval "$(harness completion bash)"
  harness completion fish | source`
}

func (c *completionCommand) Run() error {
	_, err := fmt.Println(completionScripts[c.Shell])
	return err
}

// answerCompletion prints the candidates and exits, if a shell is asking for them.
func answerCompletion(ctx context.Context, parser *kong.Kong) {
	fromCheckout := func(names func(*checkout.Checkout, context.Context) []string) complete.Predictor {
		return complete.PredictFunc(func(complete.Args) []string {
			here, err := checkout.Open(ctx, ".", io.Discard)
			if err != nil {
				return nil
			}
			defer here.Close()
			return names(here, ctx)
		})
	}
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]complete.Predictor{
		"agent":    complete.PredictSet(profile.Names()...),
		"worktree": fromCheckout((*checkout.Checkout).WorktreeNames),
		"file":     complete.PredictFiles("*.md"),
		"spec":     fromCheckout((*checkout.Checkout).SpecNames),
		"task":     fromCheckout((*checkout.Checkout).OpenTaskIDs),
	}))
}
