package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

const (
	// keptOutput is how much of the end of a command's output is compared between failures.
	keptOutput = 256 << 10
	// promptOutput is how much of it an agent is shown.
	promptOutput = 16 << 10
)

// An outcome is how a shell command ended.
type outcome struct {
	command string
	status  int
	output  string
}

// shell runs a command of the repository, and copies its output to log. The error is not for its failure.
func (r *room) shell(ctx context.Context, command string, linger bool, hide secrets, log io.Writer) (outcome, error) {
	end := &excerpt.Tail{Limit: keptOutput}
	output := hide.writer(io.MultiWriter(end, log))
	// With -e, a script of several lines fails with its first failing line, not only its last.
	err := r.box.Run(ctx, sandbox.Command{Argv: []string{shell, "-ec", command}, Env: r.env, Dir: r.workDir, Stdout: output, Linger: linger})
	output.flush()
	status, failed := errors.AsType[sandbox.ExitError](err)
	if failed {
		err = context.Cause(ctx) // a limit closes the box, which looks like a failure
	}
	return outcome{command: command, status: status.ExitCode(), output: r.space.runner.withoutHostPaths(printable(end.String()), r.workDir)}, err
}

// shell runs a command in a room, as a stage of the job.
func (e *execution) shell(ctx context.Context, r *room, stage, command string, linger bool) (outcome, error) {
	e.announce(stage + ": " + command)
	ended, err := r.shell(ctx, command, linger, e.secrets, e.transcript)
	e.trace.add(job.Step{Kind: job.CommandEnded, Failed: ended.status != 0 || err != nil, Text: lastLines(ended.output, maxDetail)})
	return ended, err
}

// An attempt is how setup and the checks ended in one clean room. Its outcome is that of the last command.
type attempt struct {
	outcome
	// commands are the commands that ran, with the install or setup only if that failed.
	commands []string
	inSetup  bool
	// hint names the hosts that were refused.
	hint string
}

func (a attempt) failed() bool { return a.status != 0 }

// briefFailure says in a line how it failed.
func (e *execution) briefFailure(a attempt) string {
	return fmt.Sprintf("`%s` failed with exit status %d", e.sanitize(a.command, maxReason), a.status)
}

// A commandRunner runs one command of an attempt.
type commandRunner func(command string, isSetup bool) (outcome, error)

// try runs any plain install, setup and then the checks, up to the first that fails. The room's processes end with it.
func (r *room) try(setup string, checks []string, run commandRunner) (a attempt, err error) {
	defer r.end()
	if failed := r.layers.failedInstall; failed != nil {
		return *failed, nil
	}
	for _, command := range []string{r.space.plainInstall(), setup} {
		if command == "" {
			continue
		}
		a.outcome, err = run(command, true)
		if a.failed() || err != nil {
			a.commands, a.inSetup, a.hint = []string{command}, true, r.refusalHint()
			return a, err
		}
		r.refusalHint() // those so far were not the checks'
	}
	for _, command := range checks {
		a.commands = append(a.commands, command)
		a.outcome, err = run(command, false)
		if a.failed() || err != nil {
			a.hint = r.refusalHint()
			break
		}
	}
	return a, err
}

// asStages runs an attempt's commands as stages of the job.
func (e *execution) asStages(ctx context.Context, r *room, stage string) commandRunner {
	return func(command string, isSetup bool) (outcome, error) {
		if isSetup {
			return e.shell(ctx, r, "Setting up a fresh checkout", command, true)
		}
		return e.shell(ctx, r, stage, command, false)
	}
}

func (e *execution) applicableChecks(changed []string) (commands []string) {
	for _, check := range e.job.Verify {
		if check.AppliesTo(changed) && !slices.Contains(commands, check.Command) {
			commands = append(commands, check.Command)
		}
	}
	return commands
}

// failedBefore runs the failing command without the job's work.
func (e *execution) failedBefore(ctx context.Context) bool {
	if e.tree.Head() == e.job.Base {
		return true
	}
	room, err := e.cleanRoom(ctx, e.job.Base)
	if err != nil {
		return false
	}
	defer room.close()
	back, err := e.hideFromCleanRooms()
	if err != nil {
		return false
	}
	checks := slices.DeleteFunc([]string{e.failing}, func(command string) bool { return command == e.job.Setup || command == e.job.Install.Command })
	a, err := room.try(e.job.Setup, checks, e.asStages(ctx, room, "Verifying without the agent's work"))
	return errors.Join(err, back()) == nil && a.failed()
}
