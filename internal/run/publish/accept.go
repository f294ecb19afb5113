package publish

import (
	"context"
	"strings"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

// accept holds sound work to what its job and its recipe ask for, and returns what is to be published of it.
func (p *Publisher) accept(ctx context.Context, r *run.Run, d Delivery, work run.Work) (run.Work, *job.Stop, error) {
	stop, err := p.checkOutputs(ctx, d, work)
	if check := kinds.Of(r).Check; stop == nil && err == nil && check != nil {
		stop, err = check(ctx, p.Git, r, work)
	}
	if adopt := kinds.Of(r).Adopt; stop == nil && err == nil && adopt != nil {
		return adopt(ctx, p.Git, p.By, r, work)
	}
	return work, stop, err
}

// checkOutputs does not take the runner's word for a review or for the outputs.
func (p *Publisher) checkOutputs(ctx context.Context, d Delivery, work run.Work) (*job.Stop, error) {
	if d.Job.Criteria != "" && d.Result.Verdict == "" {
		return &job.Stop{Cause: job.ReviewFailed}, nil
	}
	if len(d.Job.Outputs) == 0 {
		return nil, nil
	}
	files, err := p.Git.Contents(ctx, work.Head, d.Job.OutputRoots())
	if lacking := d.Job.MissingOutputs(files); lacking != nil && err == nil {
		return &job.Stop{Cause: job.RunnerFailed, Detail: "it reported success, but " + strings.Join(lacking, "; ")}, nil
	}
	return nil, err
}
