package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Open starts a bubblewrap box. It has a network and processes of its own, and
// its commands run without privileges. ctx bounds only the start.
func Open(ctx context.Context, options Options) (*Box, error) {
	helper, err := helperPath()
	if err != nil {
		return nil, err
	}
	bwrap, ok := findProgram("bwrap", options.Path)
	if !ok {
		return nil, &UnavailableError{Cause: "bwrap is not on PATH", Fix: "install bubblewrap (`apt-get install bubblewrap`)"}
	}
	owner := SandboxOwner()
	mounts, err := options.arguments(helper, owner)
	if err != nil {
		return nil, err
	}
	control, theirs, err := socketPair(syscall.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	role, start := initRole, launch.start
	if options.Within != nil {
		role, start = overlaidInitRole, options.Within.start
	}
	pid, wait, err := start(launch{Program: bwrap, Args: append(mounts, role), Owner: owner}, theirs, &stderr)
	theirs.Close()
	if err != nil {
		control.Close()
		return nil, unavailable(err.Error())
	}
	// Init ends when its socket closes, and the kernel then ends all else in the box.
	shutDown := func() {
		control.Close()
		wait()
	}

	defer context.AfterFunc(ctx, func() { _ = control.SetReadDeadline(time.Now()) })()
	listener, err := receiveListener(control)
	if err != nil {
		shutDown()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, unavailable(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	spawn := func(socket *os.File) error { return sendFiles(control, socket) }
	return &Box{Listener: listener, owner: owner, spawn: spawn, shutDown: shutDown, roots: []int{pid}, countsProcesses: countsProcessesPerBox()}, nil
}

// A launch is how bubblewrap is to be started. Args follow those that isolate it.
type launch struct {
	Program string
	Args    []string
	Owner   Owner
}

// start returns a function that waits for bubblewrap's end, and kills it if that is slow to come.
func (l launch) start(control *os.File, stderr io.Writer) (pid int, wait func(), err error) {
	cmd := l.command(control, stderr)
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	return cmd.Process.Pid, func() {
		defer time.AfterFunc(killTime, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	}, nil
}

// upToNobody leaves the users of a namespace who they are.
var upToNobody = []syscall.SysProcIDMap{{ContainerID: 0, HostID: 0, Size: 1}, {ContainerID: 1, HostID: 1, Size: int(nobody)}}

func (l launch) command(control *os.File, stderr io.Writer) *exec.Cmd {
	options := []string{
		l.Program, "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--hostname", "sandbox", "--new-session", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL",
	}
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if l.Owner == nobody {
		// Only root can reach the folders to mount, so bwrap stays root, of a user
		// namespace. Init becomes nobody before it does anything else.
		options = append(options, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
		attributes.Cloneflags = syscall.CLONE_NEWUSER
		attributes.UidMappings, attributes.GidMappings, attributes.GidMappingsEnableSetgroups = upToNobody, upToNobody, true
	} else {
		options = append(options, "--unshare-user")
	}
	return &exec.Cmd{
		Path: l.Program, Args: slices.Concat(options, l.Args), ExtraFiles: []*os.File{control}, Stderr: stderr,
		Env: []string{}, SysProcAttr: attributes, WaitDelay: killTime,
	}
}

func receiveListener(control *net.UnixConn) (net.Listener, error) {
	files, err := receiveFiles(control, 1)
	if err != nil {
		return nil, err
	}
	defer files[0].Close()
	return net.FileListener(files[0])
}

func findProgram(name, path string) (string, bool) {
	for _, dir := range filepath.SplitList(path) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(program) {
			return program, true
		}
	}
	return "", false
}

// unavailable chooses the fix for what bwrap said.
func unavailable(cause string) error {
	fix := "allow user namespaces: on a host, `sysctl user.max_user_namespaces=15000`, and on Ubuntu also " +
		"`sysctl kernel.apparmor_restrict_unprivileged_userns=0`; for a container, pass `--security-opt` with each of " +
		"`seccomp=unconfined`, `apparmor=unconfined` and `systempaths=unconfined`"
	switch {
	case strings.Contains(cause, "Unknown option"):
		fix = "install bubblewrap 0.5 or later"
	case strings.Contains(cause, "source path"):
		fix = "make sure that each of HARNESS_TOOL_DIRS exists and can be read"
	case strings.Contains(cause, helperInside):
		fix = fmt.Sprintf("let every user read and execute %s", os.Args[0])
	}
	return &UnavailableError{Cause: cause, Fix: fix}
}
