// Command harness is the bot, its runner, and the same work in a checkout.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/checkout"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	Serve   serveCommand   `cmd:"" group:"Programs" help:"Run the bot."`
	Runner  runnerCommand  `cmd:"" group:"Programs" help:"Do a server's agent work on this host."`
	Doctor  doctorCommand  `cmd:"" group:"Programs" help:"Check git, the sandbox, the agents and access to the forges."`
	Demo    demoCommand    `cmd:"" group:"Programs" help:"Watch the bot at work, with no account, key or network."`
	Setup   setupCommand   `cmd:"" group:"Programs" help:"Prepare a forge for the bot."`
	Backup  backupCommand  `cmd:"" group:"Programs" help:"Copy the server's SQLite database, even while it serves."`
	Version versionCommand `cmd:"" group:"Programs" help:"Print the version."`

	Do      doCommand      `cmd:"" group:"In a checkout" help:"Have your agent make a change, and commit it once it is verified."`
	Ask     askCommand     `cmd:"" group:"In a checkout" help:"Have your agent answer a question from the code."`
	Run     runCommand     `cmd:"" group:"In a checkout" help:"Have your agent do tasks, and commit them once they are verified."`
	Retry   retryCommand   `cmd:"" group:"In a checkout" help:"Go on from the kept work of a run that stopped."`
	Restack restackCommand `cmd:"" group:"In a checkout" help:"Retarget and rebase this branch's chain on the forge."`
	Undo    undoCommand    `cmd:"" group:"In a checkout" help:"Take back the last restack that was made from here."`
	Split   splitCommand   `cmd:"" group:"In a checkout" help:"Cut this branch's pull request into a chain."`
	checkoutCommands
	missionCommands

	ScriptedAgent scriptedAgentCommand `cmd:"" hidden:"" help:"Be the demo's agent."`
}

// newCommands gives the runners' settings what no flag does: the environment.
func newCommands() *commands {
	c := &commands{}
	for _, runner := range []*config.Runner{&c.Serve.Settings.Runner, &c.Runner.Settings.Runner, &c.Doctor.Settings.Runner} {
		runner.Environ = os.Environ()
	}
	return c
}

// synonyms are first words that the parser does not know. Each gives the arguments that it stands for.
var synonyms = map[string]func(rest []string) []string{
	"help":      func(rest []string) []string { return append(rest, "--help") },
	"--version": func([]string) []string { return []string{"version"} },
}

func main() {
	sandbox.RunHelper()
	os.Exit(execute(os.Args[1:]))
}

// execute gives each command's Run a context that the first interrupt ends. The second ends the process.
func execute(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	parser := kong.Must(newCommands(), kong.Name("harness"), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Description("Keeps chains of pull requests healthy, and turns a spec's tasks into verified commits."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	answerCompletion(ctx, parser)
	unsetBlankVariables(parser.Model.Node)
	if len(args) == 0 {
		args = []string{"--help"}
	} else if expand := synonyms[args[0]]; expand != nil {
		args = expand(args[1:])
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "harness: %v\nSee 'harness --help'.\n", err)
		return exitUsage
	}
	err = parsed.Run()
	if err == nil {
		return 0
	}
	if write, ok := errors.AsType[*fs.PathError](err); ok && write.Path == os.Stdout.Name() && errors.Is(write, syscall.EPIPE) {
		return exitFailure // the reader, such as head, wants no more
	}
	fmt.Fprintln(os.Stderr, "harness:", checkout.Printable(err.Error()))
	if _, misuse := errors.AsType[usageError](err); misuse {
		return exitUsage
	}
	return exitFailure
}

// unsetBlankVariables lets defaults hold where a template has left a variable empty. An empty list is a choice, such as no allowed hosts.
func unsetBlankVariables(command *kong.Node) {
	for _, flag := range command.Flags {
		for _, name := range flag.Envs {
			if !flag.IsCumulative() && strings.TrimSpace(os.Getenv(name)) == "" {
				_ = os.Unsetenv(name) // this fails only on Windows
			}
		}
	}
	for _, child := range command.Children {
		unsetBlankVariables(child)
	}
}

// usageError is a fault in how a command was called, which its flags could not catch.
type usageError struct{ error }
