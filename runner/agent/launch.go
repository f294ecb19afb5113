package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/proc"
)

// A Launcher starts an agent's process, for instance in a sandbox. The process
// must see the request's Dir and Outbox at the same paths as the caller.
// If the program does not exist, the error wraps [ErrMissing].
type Launcher func(ctx context.Context, cmd Command) (*Process, error)

// Command says what to start.
type Command struct {
	Args []string // the program, then its arguments
	Dir  string
	Env  []string // all of it
}

// Process is a started Command. The run closes the three pipes, and closing
// one must interrupt a read or write in progress, as it does for [os.Pipe].
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.ReadCloser
	// Wait is called once. It blocks until the program exits, leaves the pipes
	// open, and returns nil for exit status 0. It may wrap [ErrMissing] too.
	Wait func() error
	// Kill ends the program and what it started, within a second or so. It is
	// called once in each run, even if Wait has returned.
	Kill func()
}

// termGrace is how long a program has to tidy up before it is killed.
const termGrace = 500 * time.Millisecond

// Launch starts a plain process with the caller's rights, in a process group
// of its own. The program is found by the caller's PATH and current folder.
// Kill ends the group and its descendants in other groups. A daemon that has
// left both the group and its parent is out of reach.
func Launch(ctx context.Context, command Command) (*Process, error) {
	if len(command.Args) == 0 {
		return nil, fmt.Errorf("%w: the command line is empty", ErrMissing)
	}
	program, err := find(command.Args[0])
	if err != nil {
		return nil, err
	}
	// Kill ends the process, not ctx: exec would end only the group's leader.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, command.Args[1:]...)
	cmd.Dir, cmd.Env = command.Dir, append([]string{}, command.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	// exec's own pipes are closed by Wait, which would lose the last output.
	inR, inW, inErr := os.Pipe()
	outR, outW, outErr := os.Pipe()
	errR, errW, errErr := os.Pipe()
	defer closeAll(inR, outW, errW)
	err = errors.Join(inErr, outErr, errErr)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, errW
		err = cmd.Start()
	}
	if err != nil {
		closeAll(inW, outR, errR)
		return nil, fmt.Errorf("start the agent: %w", err)
	}

	exited := make(chan struct{})
	wait := sync.OnceValue(func() error {
		defer close(exited)
		return cmd.Wait()
	})
	kill := func() {
		family := family{cmd.Process.Pid: true}
		family.signal(syscall.SIGTERM)
		waitFor(exited, termGrace)
		family.signal(syscall.SIGSTOP) // so that none forks between the count and the kill
		family.signal(syscall.SIGKILL)
	}
	return &Process{Stdin: inW, Stdout: outR, Stderr: errR, Wait: wait, Kill: kill}, nil
}

// find gives an absolute path, because exec would look for a relative one among the files that the agent works on.
func find(program string) (string, error) {
	path, err := exec.LookPath(program)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: %s", ErrMissing, program)
	}
	if err != nil {
		return "", fmt.Errorf("start the agent: %w", err)
	}
	return filepath.Abs(path)
}

func closeAll(closers ...io.Closer) {
	for _, closer := range closers {
		closer.Close()
	}
}

// A family is the ids of a process and its descendants. It remembers members,
// because the death of a parent cuts the link to its children.
type family map[int]bool

// signal finds new members and sends sig to all, and to the groups that they lead.
func (f family) signal(sig syscall.Signal) {
	all := slices.Collect(proc.All) // if that has none, the process group is still ended
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			if !f[p.PID] && (f[p.Parent] || f[p.Group]) {
				f[p.PID], grown = true, true
			}
		}
	}
	for pid := range f {
		if syscall.Kill(-pid, sig) != nil {
			_ = syscall.Kill(pid, sig) // it fails only for a process that is gone
		}
	}
}
