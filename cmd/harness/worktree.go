package main

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/checkout"
)

type worktreeCommand struct {
	Create  worktreeCreateCommand  `cmd:"" help:"Check a sub-branch out in its own folder, with its own port."`
	List    worktreeListCommand    `cmd:"" help:"List the worktrees, and their unsaved work."`
	Cleanup worktreeCleanupCommand `cmd:"" help:"Remove the worktrees that have no uncommitted or unpushed work."`
}

func (worktreeCommand) Help() string {
	return `Examples:

  harness worktree create add-loader
  harness worktree cleanup`
}

type worktreeCreateCommand struct {
	Name string `arg:"" help:"The last part of the sub-branch's name, or all of it. A branch that exists, here or at the remote, is used."`
	From string `placeholder:"REF" help:"Where a new branch starts. The default is the spec's branch that you are on, or else its own."`
	specFlag
	remoteFlag
	jsonFlag
}

func (worktreeCreateCommand) Help() string {
	return `Examples:

  harness worktree create add-loader
  harness worktree create origin/006-shelves/reports`
}

func (c *worktreeCreateCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.CreateWorktree(ctx, c.Spec, c.Name, c.From))
}

type worktreeListCommand struct {
	jsonFlag
}

func (worktreeListCommand) Help() string {
	return `Example:

  harness worktree list --json`
}

func (c *worktreeListCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	return c.show(here.Worktrees(ctx))
}

type worktreeCleanupCommand struct {
	Names  []string `arg:"" optional:"" predictor:"worktree" help:"The worktrees to remove, by path or branch. The default is all."`
	Force  bool     `help:"Remove the named worktrees even if uncommitted changes or ignored files are lost."`
	DryRun bool     `help:"Only say what would be removed."`
	jsonFlag
}

func (worktreeCleanupCommand) Help() string {
	return `Branches are kept. A worktree with unsaved work is spared, as is one with files that git ignores, other than the .env that harness wrote.

Examples:

  harness worktree cleanup
  harness worktree cleanup add-loader --force`
}

func (c *worktreeCleanupCommand) Run(ctx context.Context) error {
	if c.Force && len(c.Names) == 0 {
		return usageError{errors.New("--force can lose work, so it needs the names of the worktrees")}
	}
	return inCheckout(ctx, checkout.Open, func(here *checkout.Checkout) error {
		report, err := here.CleanWorktrees(ctx, c.Names, c.Force, c.DryRun)
		if err := c.show(report, err); err != nil || len(c.Names) == 0 || len(report.Spared) == 0 {
			return err
		}
		return errors.New("not all of those worktrees were removed")
	})
}
