//go:build linux

package faults

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"
)

// process is a server or a runner. It is started again whenever it ends, as a service manager would do.
type process struct {
	name, data string
	args, env  []string
	tap        *tap // a server's way to the forge

	mu      sync.Mutex
	running *os.Process
	log     string
	url     string
	killed  bool
	drained bool
}

func (c *cluster) supervise(ctx context.Context, p *process) {
	for life := 1; ctx.Err() == nil; life++ {
		log, err := os.Create(filepath.Join(c.dir, "logs", fmt.Sprintf("%s-%04d", p.name, life)))
		if err != nil {
			c.t.Error(err)
			return
		}
		cmd := exec.CommandContext(ctx, binary, p.args...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.data, p.env, log, log
		// The kernel hangs up on a group with a paused member when the shell that started it exits.
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
		began := time.Now()
		err = cmd.Start()
		if err == nil {
			p.with(func() { p.running, p.log, p.killed = cmd.Process, log.Name(), false })
			err = cmd.Wait()
		}
		_ = log.Close()
		var killed bool
		p.with(func() { killed, p.running, p.url = p.killed, nil, "" })
		if killed || ctx.Err() != nil {
			continue
		}
		if !c.couldNotStart(p, began) || cmd.ProcessState.ExitCode() != 1 {
			c.t.Errorf("%s ended by itself (%v); see %s", p.name, err, log.Name())
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// couldNotStart excuses a server that found its database away before it had done any work.
func (c *cluster) couldNotStart(p *process, began time.Time) bool {
	away := c.outage.Load() || c.outageAt.Load() > began.UnixNano()
	return p.tap != nil && away && !workDone.Match(p.output())
}

// workDone matches what only a pass logs, and passes begin once the start is complete.
var workDone = regexp.MustCompile("Carrying out a command|A pass failed|A run ended")

func (p *process) output() (log []byte) {
	p.with(func() { log, _ = os.ReadFile(p.log) })
	return log
}

func (p *process) with(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

// signal reports whether there was a process to take it.
func (p *process) signal(signal syscall.Signal) (sent bool) {
	p.with(func() {
		sent = p.running != nil && !p.killed && p.running.Signal(signal) == nil
		p.killed = p.killed || sent && signal == syscall.SIGKILL
	})
	return sent
}

func (p *process) pid() (pid int) {
	p.with(func() {
		if p.running != nil {
			pid = p.running.Pid
		}
	})
	return pid
}

// drain takes a server out of the load balancer, as a failed health check would, or puts it back.
func (p *process) drain(out bool) { p.with(func() { p.drained = out }) }

var servingAt = regexp.MustCompile(`"url":"http://([^"]+)","data"`)

// address is empty while a server cannot be sent requests.
func (p *process) address() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil || p.killed || p.drained {
		return ""
	}
	if p.url == "" {
		log, _ := os.ReadFile(p.log)
		if found := servingAt.FindSubmatch(log); found != nil {
			p.url = string(found[1])
		}
	}
	return p.url
}
