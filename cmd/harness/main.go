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
	Serve      serveCommand      `cmd:"" group:"Programs" help:"Run the bot."`
	Runner     runnerCommand     `cmd:"" group:"Programs" help:"Do a server's agent work on this host."`
	Doctor     doctorCommand     `cmd:"" group:"Programs" help:"Check git, the sandbox, the agents and access to the forges."`
	Demo       demoCommand       `cmd:"" group:"Programs" help:"Watch the bot at work, with no account, key or network."`
	Setup      setupCommand      `cmd:"" group:"Programs" help:"Prepare a forge for the bot."`
	Backup     backupCommand     `cmd:"" group:"Programs" help:"Copy the server's SQLite database, even while it serves."`
	Version    versionCommand    `cmd:"" group:"Programs" help:"Print the version."`
	Completion completionCommand `cmd:"" group:"Programs" help:"Print the script that sets up completion in a shell."`

	Do       doCommand       `cmd:"" group:"In a checkout" help:"Have your agent make a change, and commit it once it is verified."`
	Ask      askCommand      `cmd:"" group:"In a checkout" help:"Have your agent answer a question from the code."`
	Run      runCommand      `cmd:"" group:"In a checkout" help:"Have your agent do tasks, and commit them once they are verified."`
	Retry    retryCommand    `cmd:"" group:"In a checkout" help:"Go on from the kept work of a run that stopped."`
	Restack  restackCommand  `cmd:"" group:"In a checkout" help:"Retarget and rebase this branch's chain on the forge."`
	Undo     undoCommand     `cmd:"" group:"In a checkout" help:"Take back the last restack that was made from here."`
	Split    splitCommand    `cmd:"" group:"In a checkout" help:"Cut this branch's pull request into a chain."`
	Init     initCommand     `cmd:"" group:"In a checkout" help:"Set this repository up. It overwrites nothing."`
	Spec     specCommand     `cmd:"" group:"In a checkout" help:"Work with spec folders."`
	Tasks    tasksCommand    `cmd:"" group:"In a checkout" help:"List the tasks of a spec, or of a file."`
	Status   statusCommand   `cmd:"" group:"In a checkout" help:"Show where a spec stands, and what to do next."`
	Context  contextCommand  `cmd:"" group:"In a checkout" help:"Print what an agent would be told."`
	Done     doneCommand     `cmd:"" group:"In a checkout" help:"Tick tasks that you have done."`
	Sync     syncCommand     `cmd:"" group:"In a checkout" help:"Commit a spec's progress, then pull and push this branch."`
	Submit   submitCommand   `cmd:"" group:"In a checkout" help:"Restack and push this branch's chain, and open or update its pull requests."`
	Log      logCommand      `cmd:"" group:"In a checkout" help:"Draw this branch's chain, with its pull requests, checks and reviews."`
	Pull     pullCommand     `cmd:"" group:"In a checkout" help:"Update the local branches of a chain after the bot moved them."`
	Worktree worktreeCommand `cmd:"" group:"In a checkout" help:"Work on several sub-branches side by side."`
	Validate validateCommand `cmd:"" group:"In a checkout" help:"Check the settings and every spec's files."`
	Recover  recoverCommand  `cmd:"" group:"In a checkout" help:"Finish or undo operations that a crash left open."`

	Plan    planCommand    `cmd:"" group:"Missions in a checkout" help:"Have your agent plan a mission for an objective, and ask what is unclear."`
	Answer  answerCommand  `cmd:"" group:"Missions in a checkout" help:"Answer a plan's questions."`
	Revise  reviseCommand  `cmd:"" group:"Missions in a checkout" help:"Have a plan changed."`
	Approve approveCommand `cmd:"" group:"Missions in a checkout" help:"Approve the plan that was shown, and have its features done."`

	MergeDriver   mergeDriverCommand   `cmd:"" hidden:"" help:"Merge a progress file for git."`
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
	err = runSelected(ctx, parsed)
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
