package git

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/proc"
)

// grace is how long a cancelled command has to clean up.
const grace = 2 * time.Second

// endFamily ends git and all that it has started: transport helpers, ssh, hooks
// and filters. Git passes no signal on to most of them. A process group would
// not do, since only the terminal's own gets Ctrl-C and may ask for a password.
func endFamily(git *os.Process) error {
	// A stopped process starts no other, and keeps its children as its own.
	if err := git.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	started := stopDescendants(git.Pid)
	defer func() {
		for _, p := range started {
			_ = p.Release()
		}
	}()
	family := append([]*os.Process{git}, started...)
	signal := func(sig syscall.Signal) {
		for _, p := range family {
			_ = p.Signal(sig) // it may have ended
		}
	}
	signal(syscall.SIGTERM) // on which git removes its lock files, and restores the terminal
	signal(syscall.SIGCONT)
	for wait, deadline := time.Millisecond, time.Now().Add(grace); len(family) > 0 && time.Now().Before(deadline); wait = min(2*wait, grace/20) {
		time.Sleep(wait)
		running := map[int]bool{}
		for p := range proc.All {
			running[p.PID] = !p.Zombie
		}
		family = slices.DeleteFunc(family, func(p *os.Process) bool {
			return p.Signal(syscall.Signal(0)) != nil || p != git && !running[p.Pid]
		})
	}
	signal(syscall.SIGKILL)
	return nil
}

// stopDescendants stops those of a stopped process, a generation at a time.
func stopDescendants(ancestor int) (stopped []*os.Process) {
	for generation := []int{ancestor}; len(generation) > 0; {
		var next []int
		for child := range proc.All {
			if child.Zombie || !slices.Contains(generation, child.Parent) {
				continue
			}
			if p, err := os.FindProcess(child.PID); err == nil {
				_ = p.Signal(syscall.SIGSTOP)
				stopped, next = append(stopped, p), append(next, child.PID)
			}
		}
		generation = next
	}
	return stopped
}

type shieldKey struct{}

// Shielded returns a context whose git commands get no signal from the terminal,
// and cannot ask there. Ctrl-C then reaches them only by ending the context. Use it
// for work that goes on after an interruption, and Close a Repo that was used before.
func Shielded(ctx context.Context) context.Context { return context.WithValue(ctx, shieldKey{}, true) }

// atTerminal undoes Shielded, for a command whose signing, hook or filter may ask for a password.
func atTerminal(ctx context.Context) context.Context {
	return context.WithValue(ctx, shieldKey{}, false)
}

func processAttributes(ctx context.Context) *syscall.SysProcAttr {
	shielded, _ := ctx.Value(shieldKey{}).(bool)
	return &syscall.SysProcAttr{Setsid: shielded}
}
