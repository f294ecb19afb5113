// Package sandbox runs commands that nobody vouches for: in bubblewrap, behind
// a proxy, and so that none of their processes outlives them.
//
// Each command runs under a supervisor, which then waits for the next. In bubblewrap
// the supervisors are started by an init process. Both are this same binary: see RunHelper.
// It is a part of the program, and no API.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// The first argument that makes this binary a helper.
const (
	initRole         = "__sandbox-init"
	overlaidInitRole = "__sandbox-overlaid-init"
	holderRole       = "__sandbox-overlays"
	supervisorRole   = "__sandbox-supervisor"
)

var helperAvailable bool

// RunHelper must be the first call of main, and of TestMain, in a program that
// opens a Box. In a process that was started as a helper, it does not return.
func RunHelper() {
	helperAvailable = true
	if len(os.Args) != 2 {
		return
	}
	var role func(runner *net.UnixConn) error
	switch os.Args[1] {
	case initRole, overlaidInitRole:
		role = runInit
	case holderRole:
		role = holdOverlays
	case supervisorRole:
		role = supervise
	default:
		return
	}
	outliveSignals()
	runner, err := unixConn(os.NewFile(socketFD, "socket"))
	err = errors.Join(err, withholdDescriptors())
	if err == nil {
		err = role(runner)
	}
	if err != nil && !errors.Is(err, errHungUp) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	// Unlike os.Exit, this skips the second that the race detector would sleep.
	syscall.Exit(0)
}

// withholdDescriptors keeps children from inheriting what whoever started the
// runner left open, which bwrap would pass into the sandbox.
func withholdDescriptors() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

func helperPath() (string, error) {
	if !helperAvailable {
		return "", errors.New("this program did not call sandbox.RunHelper")
	}
	return os.Executable()
}

// Box is a place where commands run and can see each other.
type Box struct {
	// Listener is a loopback port of the box whose connections arrive outside it.
	Listener net.Listener

	owner Owner
	// spawn starts a supervisor, which inherits its end of a control socket.
	spawn    func(control *os.File) error
	shutDown func()
	// countsProcesses is set if the kernel can limit the processes of this box alone.
	countsProcesses bool
	maxProcesses    atomic.Int64
	closing         sync.Once

	mu    sync.Mutex
	roots []int
	// running has the commands that have not ended, and those that linger.
	running []*Process
	// idle has the control sockets of supervisors that wait for a command.
	idle   []*net.UnixConn
	closed bool
}

// Unconfined opens a box that isolates nothing. It only ends its commands' processes.
func Unconfined(ctx context.Context) (*Box, error) {
	helper, err := helperPath()
	if err != nil {
		return nil, err
	}
	listener, err := listenOnLoopback(ctx)
	if err != nil {
		return nil, err
	}
	b := &Box{Listener: listener, shutDown: func() {}}
	b.spawn = func(control *os.File) error {
		cmd := supervisorCommand(helper, control)
		if err := cmd.Start(); err != nil {
			return err
		}
		forget := b.addRoot(cmd.Process.Pid)
		go func() {
			_ = cmd.Wait() // A supervisor reports through its socket.
			forget()
		}()
		return nil
	}
	return b, nil
}

// Roots returns the host's ids of the helpers from which all else in the box descends.
func (b *Box) Roots() []int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.roots)
}

func (b *Box) addRoot(pid int) (forget func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.roots = append(b.roots, pid)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.roots = slices.DeleteFunc(b.roots, func(root int) bool { return root == pid })
	}
}

// LimitProcesses has the kernel refuse later commands a process or a thread once the box has so many.
// It does nothing in a box that isolates nothing, where all of the user's would count, nor for a count of zero.
func (b *Box) LimitProcesses(count int64) {
	if b.countsProcesses {
		b.maxProcesses.Store(count)
	}
}

// EndLingering ends what lingering commands have left, and reports whether there was anything. No other command may be running.
func (b *Box) EndLingering() (ended bool) {
	b.mu.Lock()
	lingering := b.running
	b.running = nil
	b.mu.Unlock()
	for _, process := range lingering {
		ended = process.release() || ended
	}
	return ended
}

// Close ends all that runs in the box, and returns when it is gone. Several may call it, at any time.
func (b *Box) Close() { b.closing.Do(b.close) }

func (b *Box) close() {
	b.Listener.Close()
	b.shutDown()
	b.mu.Lock()
	running, idle := b.running, b.idle
	b.roots, b.running, b.idle, b.closed = nil, nil, nil, true
	b.mu.Unlock()
	for _, process := range running {
		process.release()
	}
	for _, control := range idle {
		_ = control.CloseWrite()
		_ = control.SetDeadline(time.Now().Add(killTime))
		_, _ = io.Copy(io.Discard, control)
		control.Close()
	}
}

// takeSupervisor hands a command's files to a supervisor, and returns that one's control
// socket. It prefers an idle one: starting this binary takes longer than most git commands.
func (b *Box) takeSupervisor(files []*os.File) (*net.UnixConn, error) {
	for control := b.takeIdle(); control != nil; control = b.takeIdle() {
		if sendFiles(control, files...) == nil {
			return control, nil
		}
		control.Close() // something has killed it
	}
	control, theirs, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	err = b.spawn(theirs)
	if err == nil {
		err = sendFiles(control, files...)
	}
	if err != nil {
		control.Close()
		return nil, err
	}
	return control, nil
}

func (b *Box) takeIdle() (control *net.UnixConn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.idle) > 0 {
		control, b.idle = b.idle[0], b.idle[1:]
	}
	return control
}

// register ends a command that has started too late for Close to know of it.
func (b *Box) register(p *Process) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		p.hangUp()
	} else {
		b.running = append(b.running, p)
	}
}

// releaseSupervisor keeps a supervisor that is idle. Any other ends with its command's last process.
func (b *Box) releaseSupervisor(p *Process, control *net.UnixConn, idle bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !p.linger {
		b.running = slices.DeleteFunc(b.running, func(other *Process) bool { return other == p })
	}
	if idle && !b.closed {
		b.idle = append(b.idle, control)
	} else {
		control.Close()
	}
}

func listenOnLoopback(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
}

func supervisorCommand(helper string, control *os.File) *exec.Cmd {
	return &exec.Cmd{
		Path:       helper,
		Args:       []string{helper, supervisorRole},
		Env:        []string{},
		ExtraFiles: []*os.File{control},
		// In a group of its own, it is spared the Ctrl-C that asks the runner to drain.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
}

// Owner is the user whom files must belong to for a box to write them. The
// zero value is the user of this process.
type Owner int

// nobody takes the place of root.
const nobody Owner = 65534

// SandboxOwner returns the user that bubblewrap's commands run as.
func SandboxOwner() Owner {
	if os.Geteuid() == 0 {
		return nobody
	}
	return 0
}

// Give hands a file over, with a function such as os.Lchown.
func (o Owner) Give(chown func(name string, uid, gid int) error, name string) error {
	if o == 0 {
		return nil
	}
	return chown(name, int(o), int(o))
}

// MakeDir makes a folder for the owner. It may exist already, with whatever
// mode an earlier command gave it.
func (o Owner) MakeDir(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return errors.Join(os.Chmod(path, 0o700), o.Give(os.Lchown, path))
}
