package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// runInit is process 1 of a bubblewrap box. It hands the runner a listening
// socket of the private network, and starts supervisors.
func runInit(runner *net.UnixConn) error {
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	if unix.Access(helperInside, unix.X_OK) != nil {
		return fmt.Errorf("the sandbox's user may not execute %s", helperInside)
	}
	if os.Args[1] == overlaidInitRole {
		if err := interceptRenames(); err != nil {
			return fmt.Errorf("watch renames: %w", err)
		}
	}
	go reapOrphans()
	if err := sendListener(runner); err != nil {
		return err
	}
	for {
		files, err := receiveFiles(runner, 1)
		if err != nil {
			return err
		}
		// If this fails, the runner sees the supervisor's socket close.
		if cmd := supervisorCommand(helperInside, files[0]); cmd.Start() == nil {
			_ = cmd.Process.Release()
		}
		files[0].Close()
	}
}

func dropPrivileges() error {
	// The settings below belong to a thread, and children inherit them from it.
	runtime.LockOSThread()
	if os.Geteuid() == 0 {
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(int(nobody)), syscall.Setuid(int(nobody))); err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		// A change of user undoes --die-with-parent.
		unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0),
		// No command may trace this process or take its socket.
		hideMemory(),
	)
}

func reapOrphans() {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	for range ended {
		for pid := 1; pid > 0; {
			pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		}
	}
}

func sendListener(runner *net.UnixConn) error {
	listener, err := listenOnLoopback(context.Background())
	if err != nil {
		return err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File() //nolint:forcetypeassert // It was asked for TCP.
	if err != nil {
		return err
	}
	defer file.Close()
	return sendFiles(runner, file)
}
