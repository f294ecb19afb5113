package publish

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

// NextJob has a run's recipe make the current phase's job, or returns nil if nothing is left to do in it.
func (p *Publisher) NextJob(ctx context.Context, in kinds.Input) (*job.Job, error) {
	in.Waiting, in.Protects = p.Waiting, p.Protects
	j, err := kinds.Of(in.Run).Job(ctx, in)
	if j == nil || err != nil || len(j.Verify) == 0 {
		return j, err
	}
	j.Progress, err = p.foreseeProgress(ctx, *in.Run, j)
	if refusal.Is(err) {
		err = nil // publishing will meet it again, and keep the work
	}
	return j, err
}

// foreseeProgress returns the progress files as they will be pushed if the job succeeds, but for their times and ids.
func (p *Publisher) foreseeProgress(ctx context.Context, r run.Run, j *job.Job) (files []job.File, err error) {
	record := kinds.Of(&r).Record
	if record == nil {
		return nil, nil
	}
	now, phase := time.Now().UTC(), *r.Current()
	phase.Tasks = phase.With(nil)
	for i := range phase.Tasks {
		phase.Tasks[i].StartedAt = now
	}
	phase.Sessions = []run.Session{{Job: j.ID, Worktree: job.Worktree{Path: j.ID, CreatedAt: now, RemovedAt: now}, Briefing: r.Briefing}}
	changes, err := p.edit(ctx, j.Start, spec.FolderAt(r.Request.Spec), func(s *spec.Spec) error { return record(s, &r, &phase, "", now) })
	for _, file := range changes.Files {
		files = append(files, job.File{Path: file.Path, Data: file.Data})
	}
	return files, err
}
