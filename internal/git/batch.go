package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
)

// batch is a long-lived git process that answers one request a line.
// Starting a process costs more than most of what they are asked.
type batch struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
	ended  bool
}

// ensure returns b, or a new process if b is nil or has ended.
func (r *Repo) ensure(ctx context.Context, b *batch, args ...string) (*batch, error) {
	if b != nil && !b.ended {
		return b, nil
	}
	b = &batch{cmd: r.command(context.WithoutCancel(ctx), args...)}
	b.cmd.Stderr = &b.stderr
	stdout, err := b.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	b.stdout = bufio.NewReader(stdout)
	b.stdin, err = b.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := b.cmd.Start(); err != nil {
		return nil, err
	}
	return b, nil
}

// ask sends a request. If read fails, the stream is out of step and the process is ended.
func (b *batch) ask(ctx context.Context, request string, read func(*bufio.Reader) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	stop := context.AfterFunc(ctx, func() { _ = endFamily(b.cmd.Process) })
	_, err := io.WriteString(b.stdin, request+"\n")
	if err == nil {
		err = read(b.stdout)
	}
	if !stop() {
		_ = b.close()
		return context.Cause(ctx)
	}
	if err != nil {
		if exit := b.close(); exit != nil {
			return exit
		}
	}
	return err
}

func (b *batch) close() error {
	if b == nil || b.ended {
		return nil
	}
	b.ended = true
	_ = b.stdin.Close()
	_, _ = io.Copy(io.Discard, b.stdout)
	err := b.cmd.Wait()
	return failure(b.cmd.Args[1:], err, b.stderr.String())
}

// Close ends the helper processes. The Repo stays usable.
func (r *Repo) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	errs := []error{r.reader.close(), r.merger.close()}
	for _, writer := range r.writers {
		errs = append(errs, writer.close())
	}
	// A helper that a signal, such as Ctrl-C, ended between two requests has failed no request.
	errs = slices.DeleteFunc(errs, func(err error) bool {
		failed, ok := errors.AsType[*Error](err)
		return ok && failed.ExitCode < 0
	})
	if r.scratch != nil {
		errs = append(errs, r.scratch.Close(), os.Remove(r.scratch.Name()))
	}
	r.scratch, r.commits, r.trees, r.beyond = nil, nil, treeCache{}, nil
	return errors.Join(errs...)
}
