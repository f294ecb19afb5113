// Package git is the only product code that executes git.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Repo is a repository on disk. Reading and writing objects starts helper
// processes, which Close ends.
type Repo struct {
	Dir string

	env []string
	// isMirror is set for one that we have made, and so know the format and settings of.
	isMirror bool

	mu      sync.Mutex // guards the rest
	reader  *batch
	merger  *batch
	writers map[objectType]*batch
	scratch *os.File
	commits map[string]Commit
	trees   treeCache
	// beyond has the spans whose To is known not to be held by their From.
	beyond map[Span]bool
}

// Open returns the repository at or above dir, as its user has configured it.
func Open(dir string) *Repo {
	return &Repo{Dir: dir, env: append(UserEnv(), "LC_ALL=C")}
}

// withEnv returns another handle on the repository, whose commands have more variables.
func (r *Repo) withEnv(env ...string) *Repo {
	return &Repo{Dir: r.Dir, env: slices.Concat(r.env, env)}
}

// UserEnv is this process's environment without what ties git to one working tree, or changes how it
// reads paths. A hook or an alias has those variables from the command that started it.
func UserEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
			"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"}, name)
	})
}

// isolatedEnv leaves out all configuration of the user and the system, so no
// hook, merge driver, filter or credential helper of theirs can run.
func isolatedEnv() []string {
	env := []string{"LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_ATTR_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1"}
	for _, name := range []string{"PATH", "TMPDIR", "GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"http_proxy", "https_proxy", "no_proxy", "all_proxy", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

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
