package sandbox

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A helper inherits its control socket as this descriptor.
const socketFD = 3

// supervisorThreads is a supervisor's room above its command's limit. Go ends a program that cannot start a thread.
const supervisorThreads = 128

// supervise runs one command after another, and adopts their orphans so that it can
// end them. Agents put their shells in new process groups, where a signal would miss them.
func supervise(control *net.UnixConn) error {
	raiseOOMScore() // while this process may still write to its own files in /proc
	if err := errors.Join(adoptOrphans(), hideMemory()); err != nil {
		return err
	}
	for {
		files, err := receiveFiles(control, 4) // the command's own socket, and its three streams
		if err != nil {
			return err
		}
		runner, err := unixConn(files[0])
		if err != nil {
			return err
		}
		if idle, err := superviseOne(runner, files[1:]); !idle {
			return err
		}
		runner.Close()
	}
}

func superviseOne(runner io.ReadWriter, stdio []*os.File) (idle bool, err error) {
	var cmd order
	if err := json.NewDecoder(runner).Decode(&cmd); err != nil {
		return false, err
	}
	reports := json.NewEncoder(runner)
	tree, err := startTree(cmd, stdio)
	if err != nil {
		_, inLookup := errors.AsType[*exec.Error](err)
		notFound := inLookup && !errors.Is(err, fs.ErrPermission)
		return false, reports.Encode(startReport{Problem: err.Error(), NotFound: notFound})
	}

	// If a report cannot be sent, the runner has hung up, which is noticed here.
	_ = reports.Encode(startReport{})
	hungUp := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, runner)
		close(hungUp)
	}()

	status := killed
	select {
	case status = <-tree.status:
	case <-hungUp:
		cmd.Linger = false
	}
	idle = !cmd.Linger && tree.kill(killTime/2)
	_ = reports.Encode(exitReport{Status: status, Idle: idle})
	if cmd.Linger {
		<-hungUp
		_ = reports.Encode(lingerReport{Lingered: !tree.isEmpty()})
	}
	if !idle {
		tree.kill(time.Minute)
	}
	return idle, nil
}

// outliveSignals keeps a helper alive through a careless "pkill". Ignoring
// the signals instead would make its children ignore them too.
func outliveSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
}

// processTree is a command's process and all that descend from it.
type processTree struct {
	leader int
	status chan int      // the leader's
	empty  chan struct{} // closed when no child is left
	// reaping is held while children are looked for. One that hands over to another
	// and ends is then still there, as a zombie, and gives its group away.
	reaping sync.Mutex
}

func startTree(cmd order, stdio []*os.File) (*processTree, error) {
	for _, file := range stdio {
		defer file.Close()
	}
	os.Unsetenv("PATH") // that of the last command
	for _, entry := range cmd.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			os.Setenv("PATH", path)
		}
	}
	program, err := exec.LookPath(cmd.Argv[0])
	if err != nil {
		return nil, err
	}
	// exec.Cmd lets the last of two values for a variable win; the kernel passes both.
	env := (&exec.Cmd{Env: append([]string{}, cmd.Env...)}).Environ()
	if cmd.MaxProcesses > 0 {
		limitProcesses(0, cmd.MaxProcesses+supervisorThreads) // the command inherits this, until it has its own
	}
	leader, err := os.StartProcess(program, cmd.Argv, &os.ProcAttr{
		Dir: cmd.Dir, Env: env, Files: stdio, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	if cmd.MaxProcesses > 0 {
		limitProcesses(leader.Pid, cmd.MaxProcesses)
	}
	tree := &processTree{leader: leader.Pid, status: make(chan int, 1), empty: make(chan struct{})}
	go tree.reap()
	return tree, nil
}

// isEmpty is false where orphans go to another process, and so cannot be known.
func (t *processTree) isEmpty() bool {
	select {
	case <-t.empty:
		return runtime.GOOS == "linux"
	default:
		return false
	}
}

func (t *processTree) reap() {
	defer close(t.empty)
	for {
		t.reaping.Lock()
		t.reaping.Unlock() //nolint:staticcheck // It only waits its turn; Wait4 may block for hours.
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == t.leader && status.Signaled():
			t.status <- 128 + int(status.Signal())
		case pid == t.leader:
			t.status <- status.ExitStatus()
		}
	}
}

// kill works down the generations: as each dies, the next becomes our children. It reports whether all are gone.
func (t *processTree) kill(maxWait time.Duration) bool {
	giveUp := time.After(maxWait)
	for {
		t.reaping.Lock()
		killChildren(t.leader)
		t.reaping.Unlock()
		select {
		case <-t.empty:
			return true
		case <-giveUp:
			return false
		case <-time.After(2 * time.Millisecond):
		}
	}
}
