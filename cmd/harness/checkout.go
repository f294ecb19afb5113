package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/agentharness/agent-harness/internal/checkout"
)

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

// checkoutCommand is given the checkout around the current folder. A command that must check its
// arguments first, or that opens the checkout in spite of faulty settings, calls inCheckout itself.
type checkoutCommand interface {
	Run(ctx context.Context, here *checkout.Checkout) error
}

// remoteOpener is a command with a remoteFlag.
type remoteOpener interface {
	open(ctx context.Context, dir string, notes io.Writer) (*checkout.Checkout, error)
}

func runSelected(ctx context.Context, parsed *kong.Context) error {
	command, ok := parsed.Selected().Target.Addr().Interface().(checkoutCommand)
	if !ok {
		return parsed.Run()
	}
	open := checkout.Open
	if flag, ok := command.(remoteOpener); ok {
		open = flag.open
	}
	return inCheckout(ctx, open, func(here *checkout.Checkout) error { return command.Run(ctx, here) })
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

// outcome is a report that can tell of a failure.
type outcome interface {
	checkout.Report
	Err() error
}

// conclude prints a report, and then fails if it tells of a failure.
func (f jsonFlag) conclude(report outcome, err error) error {
	if err := f.show(report, err); err != nil {
		return err
	}
	return report.Err()
}
