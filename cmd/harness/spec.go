package main

import (
	"context"
	"strings"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type specCommand struct {
	Create specCreateCommand `cmd:"" help:"Make the next numbered spec folder and its branch."`
}

func (specCommand) Help() string { return specCreateCommand{}.Help() }

type specCreateCommand struct {
	Name []string `arg:"" help:"What the spec is about, in a few words."`
	From string   `placeholder:"REF" help:"Where its branch starts. The default is the main branch."`
	remoteFlag
	jsonFlag
}

func (specCreateCommand) Help() string {
	return `Examples:

  harness spec create shelf-inventory
  harness spec create "Photo albums" --from develop`
}

func (c *specCreateCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.CreateSpec(ctx, strings.Join(c.Name, " "), c.From))
}
