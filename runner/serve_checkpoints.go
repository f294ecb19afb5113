package runner

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/run/job"
)

// checkpointWait is how long a job waits for a checkpoint to arrive. After that it is sent while the job goes on.
const checkpointWait = 10 * time.Second

// A checkpointSender gets one job's latest checkpoint to the server.
type checkpointSender struct {
	client *client
	lease  *job.Lease
	bundle string

	cancel  context.CancelFunc
	sending sync.WaitGroup
	// arrived is the head that the server has. It may be read after stop.
	arrived string
}

func (s *checkpointSender) send(ctx context.Context, checkpoint job.Checkpoint) {
	s.stop()
	name := s.bundle
	if checkpoint.Head == s.lease.Job.Base {
		name = os.DevNull
	}
	line, err := json.Marshal(checkpoint)
	if err != nil {
		return // handing in will meet the cause again
	}
	// The open file stays this checkpoint's when the job writes the next.
	file, err := os.Open(name)
	if err != nil {
		return
	}
	ctx, s.cancel = context.WithCancel(ctx)
	s.arrived = "" // this one may replace it without an answer
	tried := make(chan struct{})
	noteTry := sync.OnceFunc(func() { close(tried) })
	s.sending.Go(func() {
		defer file.Close()
		defer noteTry()
		_ = retry(ctx, serverRetryTime, func() error {
			defer noteTry()
			err := s.client.upload(ctx, s.lease, job.CheckpointRoute, append(line, '\n'), file)
			if err == nil {
				s.arrived = checkpoint.Head
			}
			return err
		})
	})
	select {
	case <-tried:
	case <-time.After(checkpointWait):
	}
}

func (s *checkpointSender) stop() {
	if s.cancel != nil {
		s.cancel()
	}
	s.sending.Wait()
}

// load gets the bundle of the checkpoint that the job goes on from.
func (s *checkpointSender) load(ctx context.Context) error {
	resume := s.lease.Job.Resume
	if resume == nil || resume.Head == s.lease.Job.Base {
		return nil
	}
	s.arrived = resume.Head
	return retry(ctx, serverRetryTime, func() error {
		file, err := os.OpenFile(s.bundle, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(s.client.download(ctx, s.lease, job.CheckpointRoute, file, job.MaxBundleBytes+job.MaxMessageBytes), file.Close())
	})
}
