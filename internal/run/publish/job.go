package publish

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

// NextJob has a run's recipe make the current phase's job, from head and any earlier work. It fills in
// what the publisher knows of the input. If nothing is left to do in the phase, it ends that and returns nil.
func (p *Publisher) NextJob(ctx context.Context, head string, branches map[string]string, in kinds.Input) (_ *job.Job, err error) {
	in.Git, in.Config, in.By, in.Waiting, in.Protects = p.Git, p.Config, p.By, p.Waiting, p.Protects
	in.Work, err = p.resume(ctx, in.Run, head, branches)
	if err != nil {
		return nil, err
	}
	j, err := kinds.Job(ctx, in)
	if err != nil {
		return nil, err
	} else if j == nil {
		in.Run.SkipPhase()
		return nil, nil
	}
	j.Unsent = in.Run.Unsent
	if len(j.Verify) > 0 {
		j.Progress, err = p.predictProgress(ctx, *in.Run, j)
	}
	if err != nil && !refusal.Is(err) { // publishing will meet a refusal again, and keep the work
		return nil, err
	}
	return j, p.PinRefs(ctx, map[string]string{j.Ref: j.Start})
}

// predictProgress returns the progress files as they will be pushed if the job succeeds, but for their times and ids.
func (p *Publisher) predictProgress(ctx context.Context, r run.Run, j *job.Job) ([]job.File, error) {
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
	return slicesx.Map(changes.Files, func(file spec.File) job.File { return job.File{Path: file.Path, Data: file.Data} }), err
}
