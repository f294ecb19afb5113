package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type splitCommand struct {
	pullFlag
	Apply bool   `help:"Make the branches and pull requests on the forge."`
	File  string `arg:"" optional:"" help:"An edited grouping to apply, or - for standard input."`
	remoteFlag
	jsonFlag
}

func (splitCommand) Help() string {
	return `It cuts by phase or task where commits name them, else by folder. The original branch and its pull request stay as they are.

Examples:

  harness split
  harness split --apply
  harness split > ../chain.txt; $EDITOR ../chain.txt; harness split --apply ../chain.txt
  harness split | sed s/old-name/new-name/ | harness split --apply -`
}

func (c *splitCommand) Run(ctx context.Context) error {
	var grouping io.Reader
	switch {
	case c.File != "" && !c.Apply:
		return usageError{errors.New("a grouping goes with --apply")}
	case c.File == "-", c.File == "" && isFile(os.Stdin):
		grouping = os.Stdin
	case c.File != "":
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		grouping = file
	}
	return inCheckout(ctx, c.open, func(here *checkout.Checkout) error {
		if c.Apply {
			return c.show(here.ApplySplit(ctx, c.PR, grouping))
		}
		return c.show(here.ProposeSplit(ctx, c.PR))
	})
}

// isFile tells "< FILE" from a terminal, and from a pipe that nobody may ever close.
func isFile(input *os.File) bool {
	info, err := input.Stat()
	return err == nil && info.Mode().IsRegular()
}
