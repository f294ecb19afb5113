package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/agentharness/agent-harness/internal/checkout"
)

// checkoutCommands work in a repository on this machine, with no server.
type checkoutCommands struct {
	Init       initCommand       `cmd:"" group:"In a checkout" help:"Set this repository up. It overwrites nothing."`
	Spec       specCommand       `cmd:"" group:"In a checkout" help:"Work with spec folders."`
	Tasks      tasksCommand      `cmd:"" group:"In a checkout" help:"List the tasks of a spec, or of a file."`
	Status     statusCommand     `cmd:"" group:"In a checkout" help:"Show where a spec stands, and what to do next."`
	Context    contextCommand    `cmd:"" group:"In a checkout" help:"Print what an agent would be told."`
	Done       doneCommand       `cmd:"" group:"In a checkout" help:"Tick tasks that you have done."`
	Sync       syncCommand       `cmd:"" group:"In a checkout" help:"Commit a spec's progress, then pull and push this branch."`
	Submit     submitCommand     `cmd:"" group:"In a checkout" help:"Restack and push this branch's chain, and open or update its pull requests."`
	Log        logCommand        `cmd:"" group:"In a checkout" help:"Draw this branch's chain, with its pull requests, checks and reviews."`
	Pull       pullCommand       `cmd:"" group:"In a checkout" help:"Update the local branches of a chain after the bot moved them."`
	Worktree   worktreeCommand   `cmd:"" group:"In a checkout" help:"Work on several sub-branches side by side."`
	Validate   validateCommand   `cmd:"" group:"In a checkout" help:"Check the settings and every spec's files."`
	Recover    recoverCommand    `cmd:"" group:"In a checkout" help:"Finish or undo operations that a crash left open."`
	Completion completionCommand `cmd:"" group:"Programs" help:"Print the script that sets up completion in a shell."`

	MergeDriver mergeDriverCommand `cmd:"" hidden:"" help:"Merge a progress file for git."`
}

type specFlag struct {
	Spec string `placeholder:"S" predictor:"spec" help:"The spec's number, name or path, or any Markdown file with tasks. Otherwise the folder, the branch or its changes tell."`
}

type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

type remoteFlag struct {
	Remote string `placeholder:"NAME" help:"The git remote, if not the one that git's settings name, or the only one."`
}

// open is checkout.Open with the remote that the flag names.
func (f remoteFlag) open(ctx context.Context, dir string, notes io.Writer) (*checkout.Checkout, error) {
	here, err := checkout.Open(ctx, dir, notes)
	if err != nil || f.Remote == "" {
		return here, err
	}
	if err := here.UseRemote(ctx, f.Remote); err != nil {
		return nil, errors.Join(err, here.Close())
	}
	return here, nil
}

type opener func(ctx context.Context, dir string, notes io.Writer) (*checkout.Checkout, error)

// inCheckout gives work the checkout around the current folder.
func inCheckout(ctx context.Context, open opener, work func(*checkout.Checkout) error) error {
	outliveTerminal()
	here, err := open(ctx, ".", os.Stderr)
	if err != nil {
		return err
	}
	return errors.Join(work(here), here.Close())
}

// outliveTerminal keeps a closed pipe or window from ending the process with an agent's work unsaved.
// Writes to the one just fail, and the other counts as one interrupt, except under nohup.
func outliveTerminal() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) {
		return
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		<-hangups
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}()
}

// show prints a report, unless making it failed.
func (f jsonFlag) show(report checkout.Report, err error) error {
	if err != nil {
		return err
	}
	return checkout.Print(os.Stdout, report, f.JSON)
}
