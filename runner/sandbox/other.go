//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"net"
	"syscall"
)

// Open fails: bubblewrap needs Linux.
func Open(context.Context, Options) (*Box, error) {
	return nil, &UnavailableError{Cause: "bubblewrap needs Linux", Fix: "run `harness runner` on a Linux host"}
}

// MountOverlays fails: they need Linux.
func MountOverlays(context.Context, ...Overlay) (*Overlays, error) { return nil, errors.ErrUnsupported }

func runInit(*net.UnixConn) error { return errors.ErrUnsupported }

func holdOverlays(*net.UnixConn) error { return errors.ErrUnsupported }

// Only Linux hands orphans to an ancestor, so a process that leaves its group survives.
func adoptOrphans() error { return nil }

func killChildren(leader int) { _ = syscall.Kill(-leader, syscall.SIGKILL) }

func raiseOOMScore() {}

// No box has a user namespace here, so the limit would count all of the user's processes.
func limitProcesses(int, int64) {}

// hideMemory has no need to here, where no box is isolated.
func hideMemory() error { return nil }
