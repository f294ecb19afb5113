package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Command is a program to run in a box.
type Command struct {
	// Argv's first word is looked up on the PATH of Env, inside the box.
	Argv []string
	Env  []string
	Dir  string
	// Linger lets the command's background processes live until the box closes.
	// Otherwise they end with it.
	Linger bool

	Stdin  io.Reader `json:"-"`
	Stdout io.Writer `json:"-"`
	// Stderr, if nil, is joined with Stdout.
	Stderr io.Writer `json:"-"`
}

// ExitError is the status of a command that failed, as a shell would give it.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// ExitCode is as for exec.ExitError.
func (e ExitError) ExitCode() int { return int(e) }

// A supervisor is sent an order, and answers with the two reports.
type (
	order struct {
		Command
		MaxProcesses int64
	}
	startReport struct {
		Problem  string
		NotFound bool
	}
	exitReport struct {
		Status int
		// Idle means that nothing of the command is left, and that the supervisor takes another.
		Idle bool
	}
	// lingerReport is a third, when what a lingering command left is ended.
	lingerReport struct{ Lingered bool }
)

const (
	// killTime bounds the wait for processes that were told to end.
	killTime       = 2 * time.Second
	maxReportBytes = 64 << 10
	killed         = 128 + int(syscall.SIGKILL)
)

// Process is a command that has started.
type Process struct {
	ctx        context.Context
	supervisor *net.UnixConn
	reports    *json.Decoder
	outputs    []*output
	linger     bool

	ended chan struct{}
	err   error
}

// Run starts a command and waits for it.
func (b *Box) Run(ctx context.Context, cmd Command) error {
	process, err := b.Start(ctx, cmd)
	if err != nil {
		return err
	}
	return process.Wait()
}

// Start starts a command. When ctx ends, so does the command, with all of its
// descendants. For a missing program, the error is exec.ErrNotFound.
func (b *Box) Start(ctx context.Context, cmd Command) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	conn, theirs, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	streams, err := openStreams(cmd, b.owner)
	var control *net.UnixConn
	if err == nil {
		control, err = b.takeSupervisor(append([]*os.File{theirs}, streams.theirs...))
	}
	theirs.Close()
	streams.closeTheirs()
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}

	p := &Process{
		ctx: ctx, supervisor: conn, outputs: streams.outputs, linger: cmd.Linger, ended: make(chan struct{}),
		reports: json.NewDecoder(io.LimitReader(conn, maxReportBytes)),
	}
	unwatch := context.AfterFunc(ctx, p.hangUp)
	if err := p.begin(order{Command: cmd, MaxProcesses: b.maxProcesses.Load()}); err != nil {
		unwatch()
		conn.Close()
		control.Close()
		return nil, err
	}
	b.register(p)
	go func() {
		defer close(p.ended)
		b.releaseSupervisor(p, control, p.await(unwatch))
	}()
	return p, nil
}

func (p *Process) begin(cmd order) error {
	var report startReport
	err := json.NewEncoder(p.supervisor).Encode(cmd)
	if err == nil {
		err = p.reports.Decode(&report)
	}
	switch {
	case err != nil && p.ctx.Err() != nil:
		return context.Cause(p.ctx)
	case err != nil:
		return fmt.Errorf("the supervisor of %s did not answer: %w", cmd.Argv[0], err)
	case report.NotFound:
		return &exec.Error{Name: cmd.Argv[0], Err: exec.ErrNotFound}
	case report.Problem != "":
		return errors.New(report.Problem)
	}
	return nil
}

// await reports whether the supervisor can be used again.
func (p *Process) await(unwatch func() bool) (idle bool) {
	var report exitReport
	err := p.reports.Decode(&report)
	switch interrupted := !unwatch(); {
	case interrupted:
		p.err = context.Cause(p.ctx)
	case err != nil:
		p.err = ExitError(killed) // with its supervisor
	case report.Status != 0:
		p.err = ExitError(report.Status)
	}
	if !p.linger {
		p.supervisor.Close()
	}
	return report.Idle
}

// Ended is closed when the command's processes are gone, even if its output is still unread.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Wait returns once the command has ended and its output is written. The error
// is an ExitError, or the context's cause if that ended the command.
func (p *Process) Wait() error {
	<-p.ended
	for _, output := range p.outputs {
		output.finish()
	}
	return p.err
}

// hangUp tells the supervisor to kill. The runner's death tells it the same.
func (p *Process) hangUp() {
	_ = p.supervisor.CloseWrite()
	_ = p.supervisor.SetDeadline(time.Now().Add(killTime))
}

// release ends a command and what it left, and waits for its supervisor to go.
func (p *Process) release() (lingered bool) {
	p.hangUp()
	<-p.ended
	var report lingerReport
	_ = p.reports.Decode(&report) // only a command that lingered has one
	_, _ = io.Copy(io.Discard, p.supervisor)
	p.supervisor.Close()
	return report.Lingered
}
