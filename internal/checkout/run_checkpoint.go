package checkout

import (
	"context"
	"encoding/json"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/publish"
)

// checkpoint stores the run as if it had been cancelled now, so that one which is killed goes on from here.
func (x *localRun) checkpoint(ctx context.Context, j job.Job, c job.Checkpoint) {
	if x.run.ReadOnly {
		return
	}
	result := job.Result{Stop: &job.Stop{Cause: job.Cancelled}}
	c.Restore(&result)
	r, err := copyOf(x.run)
	if err == nil {
		err = x.publisher.Conclude(ctx, r, publish.Delivery{Job: j, Result: result, Bundle: x.bundle}, j.Base)
	}
	if err == nil && r.Kept != nil {
		err = x.keepCheckpoint(ctx, r)
	}
	if err != nil {
		x.warnf("if this run is killed, its finished tasks will be done again: %v", err)
	}
}

func copyOf(r *run.Run) (*run.Run, error) {
	record, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	copied := new(run.Run)
	return copied, json.Unmarshal(record, copied)
}

func (x *localRun) keepCheckpoint(ctx context.Context, r *run.Run) error {
	r.Kept.Branch, x.hasCheckpoint = r.WIPBranch(), true
	if err := x.Git.SetRefs(ctx, map[string]string{"refs/heads/" + r.Kept.Branch: r.Kept.Head, r.Ref(): ""}); err != nil {
		return err
	}
	return x.withMemory(ctx, func(m *memory) error {
		m.Stopped[r.Pull.Branch] = r
		return m.save()
	})
}

// dropCheckpoint follows the publishing of its phase, under the same lock.
func (x *localRun) dropCheckpoint(ctx context.Context) error {
	if !x.hasCheckpoint {
		return nil
	}
	x.hasCheckpoint = false
	if err := x.Git.SetRefs(ctx, map[string]string{"refs/heads/" + x.run.WIPBranch(): ""}); err != nil {
		return err
	}
	m, err := x.memory()
	if err != nil {
		return err
	}
	delete(m.Stopped, x.run.Pull.Branch)
	return m.save()
}
