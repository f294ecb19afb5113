package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// checkpoint makes the tasks so far safe.
func (e *execution) checkpoint(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), savingTime)
	defer cancel()
	if err := e.writeBundle(ctx); err != nil {
		return err
	}
	e.saved = &job.Checkpoint{Head: e.tree.Head(), Tasks: slices.Clone(e.result.Tasks), Declared: e.result.Declared, MustFail: e.mustFail, SteersFollowed: e.result.SteersFollowed}
	if e.observer.Checkpoint != nil {
		e.observer.Checkpoint(*e.saved)
	}
	return nil
}

// writeBundle puts all the work in the job's bundle file, or fails and leaves that as it was.
func (e *execution) writeBundle(ctx context.Context) error {
	head := e.tree.Head()
	if head == e.job.Base || head == e.bundled {
		return nil
	}
	file, err := os.OpenFile(e.bundle+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	err = e.tree.Bundle(ctx, git.Span{From: e.job.Base, To: head}, job.BundleRef, &bundleWriter{file: file, bytesLeft: job.MaxBundleBytes, giveUp: giveUp})
	if ended(ctx) {
		err = context.Cause(ctx)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), e.bundle); err != nil {
		return err
	}
	e.bundled = head
	return nil
}

// A bundleWriter gives up at the first byte that cannot be kept. A sandbox would not report a failed write.
type bundleWriter struct {
	file      io.Writer
	bytesLeft int
	giveUp    context.CancelCauseFunc
}

func (w *bundleWriter) Write(p []byte) (int, error) {
	w.bytesLeft -= len(p)
	if w.bytesLeft < 0 {
		w.giveUp(stop(job.TooLarge, "the changes together are over the limit, so those since the last finished task are lost"))
	} else if _, err := w.file.Write(p); err != nil {
		w.giveUp(err)
	}
	return len(p), nil
}
