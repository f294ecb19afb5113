package main

import (
	"context"
	"os"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type mergeDriverCommand struct {
	Base   string `arg:""`
	Ours   string `arg:"" help:"It also takes the result."`
	Theirs string `arg:""`
	Path   string `arg:"" help:"The file's path in the repository."`
}

func (c *mergeDriverCommand) Run(ctx context.Context) error {
	return checkout.MergeFiles(ctx, c.Base, c.Ours, c.Theirs, c.Path, os.Stderr)
}
