package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os/exec"
	"strings"
	"syscall"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Error is a git command that failed.
type Error struct {
	Command  string
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: exit status %d", e.Command, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// Is makes a full disk look the same whether git or Go ran into it.
func (e *Error) Is(target error) bool {
	return target == syscall.ENOSPC &&
		(strings.Contains(e.Stderr, "No space left on device") || strings.Contains(e.Stderr, "Out of diskspace"))
}

// answeredNo reports exit status 1, by which git answers a question, and which is no failure.
func answeredNo(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.ExitCode == 1
}

// command prepares git. Cancelling ends it, with all that it has started.
func (r *Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.Dir
	cmd.Env = r.env
	cmd.SysProcAttr = processAttributes(ctx)
	cmd.Cancel = func() error { return endFamily(cmd.Process) }
	cmd.WaitDelay = grace
	return cmd
}

// stream runs git to its end. Without stdin it has no input, and without stdout its output is dropped.
func (r *Repo) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := r.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return failure(args, err, stderr.String())
}

// exitError is how a process ended, in a sandbox or outside one.
type exitError interface {
	error
	ExitCode() int
}

// failure makes an Error of an exit status, and leaves other errors as they are.
func failure(args []string, err error, stderr string) error {
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		return err
	}
	return &Error{Command: subcommand(args), ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr)}
}

func subcommand(args []string) string {
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	return args[0]
}

// output returns what git printed without its last line end, even if it failed.
func (r *Repo) output(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var out bytes.Buffer
	err := r.stream(ctx, stdin, &out, args...)
	if err != nil && ctx.Err() != nil {
		return "", err // it may end within a record
	}
	return strings.TrimSuffix(out.String(), "\n"), err
}

// run is output for a command that takes no input.
func (r *Repo) run(ctx context.Context, args ...string) (string, error) {
	return r.output(ctx, nil, args...)
}

// feed is output with a text on standard input.
func (r *Repo) feed(ctx context.Context, input string, args ...string) (string, error) {
	return r.output(ctx, strings.NewReader(input), args...)
}

// A feedFunc is the feed of a Repo or a Workspace, for a query that serves both.
type feedFunc func(ctx context.Context, input string, args ...string) (string, error)

// optional runs a query whose exit status 1 means that there is no answer.
func (r *Repo) optional(ctx context.Context, args ...string) (string, error) {
	out, err := r.run(ctx, args...)
	if answeredNo(err) {
		return "", nil
	}
	return out, err
}

// succeeds runs a query that answers yes or no by its exit status.
func (r *Repo) succeeds(ctx context.Context, args ...string) (bool, error) {
	_, err := r.run(ctx, args...)
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}

// joinLines and joinNUL make the input of a command, without and with its -z option.
func joinLines(lines []string) string { return strings.Join(lines, "\n") + "\n" }

func joinNUL(paths []string) string { return strings.Join(paths, "\x00") + "\x00" }

// splitNUL splits the output of a -z option.
func splitNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// pairs yields the records of an output, each cut in two at the first divider.
func pairs(out, recordEnd, divider string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for record := range strings.SplitSeq(out, recordEnd) {
			if key, value, _ := strings.Cut(record, divider); record != "" && !yield(key, value) {
				return
			}
		}
	}
}

func literally(paths []string) []string {
	return slicesx.Map(paths, func(path string) string { return ":(literal)" + path })
}

// Pipe streams from write to read, and returns the errors of both.
func Pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	from, to := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(to)
		to.CloseWithError(err)
		written <- err
	}()
	err := read(from)
	from.Close()
	return errors.Join(err, <-written)
}
