package sandbox

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/agentharness/agent-harness/internal/lib/proc"
)

func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// hideMemory keeps a command from tracing its supervisor, or reading there the environment of an earlier one.
func hideMemory() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

func killChildren(int) {
	if unix.Waitid(unix.P_ALL, 0, nil, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == unix.ECHILD {
		return
	}
	self := os.Getpid()
	for child := range proc.All {
		if child.Parent != self {
			continue
		}
		// No fork outruns a signal to a group. A command has a session of its own, so its groups hold nothing else.
		if child.Group > 1 && child.Group != unix.Getpgrp() {
			_ = unix.Kill(-child.Group, unix.SIGKILL)
		}
		_ = unix.Kill(child.PID, unix.SIGKILL)
	}
}
