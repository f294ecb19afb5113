package agent

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// maxLine is the most of one line that is held in memory.
	maxLine = 4 << 20
	// maxStderr is how much of the end of standard error explains a crash.
	maxStderr = 4 << 10
	// exitGrace is how long the pipes and the exit of a process may lag behind each other.
	exitGrace = time.Second
)

// A line of standard output, valid until the next is read. If it was longer
// than maxLine, data is its start.
type line struct {
	data []byte
	cut  bool
	// modelFailed is set in place of any data, for a failure of the model that came by Request.Outages.
	modelFailed bool
	// steered is set in place of any data, when the run's steering has taken a message.
	steered bool
}

// A child is a running Process. Its output is read only as fast as it is taken.
type child struct {
	stall   time.Duration
	outages <-chan Waiting
	events  *stream

	lines chan line
	input chan []byte

	exited  chan struct{}
	exitErr error

	stderrDone chan struct{}
	stderr     tail

	closeStdin func()
	kill       func()
	end        func()
}

// watch takes charge of a process. The caller must call end, which leaves none of it running.
func watch(ctx context.Context, process *Process, req Request, events *stream) *child {
	c := &child{
		stall:      req.Stall,
		outages:    req.Outages,
		events:     events,
		lines:      make(chan line),
		input:      make(chan []byte, 1),
		exited:     make(chan struct{}),
		stderrDone: make(chan struct{}),
		stderr:     newTail(maxStderr),
		closeStdin: sync.OnceFunc(func() { process.Stdin.Close() }),
		kill:       sync.OnceFunc(process.Kill),
	}
	ended := make(chan struct{})
	go c.readLines(process.Stdout, ended)
	go c.writeInput(process.Stdin, ended)
	go func() {
		defer close(c.stderrDone)
		_, _ = io.Copy(&c.stderr, process.Stderr) // what came before an error still counts
	}()
	go func() {
		defer close(c.exited)
		c.exitErr = process.Wait()
	}()

	// A slow event handler must not keep a cancelled agent alive.
	disarm := context.AfterFunc(ctx, c.kill)
	c.end = sync.OnceFunc(func() {
		disarm()
		c.kill()
		close(ended)
		c.closeStdin()
		waitFor(c.exited, exitGrace)
		closeAll(process.Stdout, process.Stderr)
		<-c.stderrDone
		for range c.lines { // until the reader is gone
		}
	})
	return c
}

func waitFor(done <-chan struct{}, maxWait time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(maxWait):
		return false
	}
}

func (c *child) readLines(stdout io.Reader, ended <-chan struct{}) {
	defer close(c.lines)
	reader := bufio.NewReaderSize(stdout, 64<<10)
	var (
		// The caller of read is done with one of these by the time it takes the other.
		data, spare []byte
		skipping    bool
	)
	for {
		piece, err := reader.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if !skipping {
			data = append(data, piece...)
		}
		if len(data) >= maxLine || !more && len(data) > 0 {
			select {
			case c.lines <- line{data: data, cut: more}:
			case <-ended:
				return
			}
			data, spare, skipping = spare[:0], data, true
		}
		skipping = skipping && more
		if err != nil && !more {
			return
		}
	}
}

func (c *child) writeInput(stdin io.Writer, ended <-chan struct{}) {
	for {
		select {
		case data := <-c.input:
			_, _ = stdin.Write(data) // the agent's exit says more than a broken pipe
		case <-ended:
			return
		}
	}
}

// write queues data for standard input.
func (c *child) write(ctx context.Context, data []byte) error {
	select {
	case c.input <- data:
		return nil
	case <-c.exited:
		return nil // read reports it, after the last output
	case <-c.stalled():
		return fmt.Errorf("%w: it read nothing for %s", ErrStalled, c.stall)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// read returns the next line or io.EOF, unless stalled fires first.
func (c *child) read(ctx context.Context, stalled <-chan time.Time) (line, error) {
	exited := c.exited
	var abandoned <-chan time.Time
	for ctx.Err() == nil {
		select {
		case next, ok := <-c.lines:
			if !ok {
				return line{}, io.EOF
			}
			return next, nil
		case failed, open := <-c.outages:
			if !open {
				c.outages = nil
			} else if c.events.noteFailure(failed) {
				return line{modelFailed: true}, nil
			}
		case text, open := <-c.events.steering.midTurn():
			c.events.steering.take(text, open)
			return line{steered: true}, nil
		case <-exited:
			// Something that the agent started may be holding the pipe open.
			c.kill()
			exited, stalled, abandoned = nil, nil, time.After(exitGrace)
		case <-abandoned:
			return line{}, io.EOF
		case <-stalled:
			return line{}, fmt.Errorf("%w: it reported nothing for %s", ErrStalled, c.stall)
		case <-ctx.Done():
		}
	}
	return line{}, context.Cause(ctx)
}

// stalled starts the clock for the agent's next sign of life.
func (c *child) stalled() <-chan time.Time {
	if c.stall <= 0 {
		return nil
	}
	return time.After(max(c.stall, c.events.outage.allowedSilence()))
}

// crash ends a child whose output ended too soon, and says what became of it.
func (c *child) crash() error {
	how := "it closed its output"
	if waitFor(c.exited, exitGrace) {
		if errors.Is(c.exitErr, ErrMissing) {
			return c.exitErr
		}
		how = "it exited before it finished"
		if c.exitErr != nil {
			how = c.exitErr.Error()
		}
	}
	c.kill()
	waitFor(c.stderrDone, exitGrace)
	c.end()
	if stderr := strings.TrimSpace(c.stderr.String()); stderr != "" {
		how += "\n" + stderr
	}
	return fmt.Errorf("%w: %s", ErrCrashed, how)
}
