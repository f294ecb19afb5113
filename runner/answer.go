package runner

import (
	"context"
	"errors"
	"strings"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
)

// answer has an agent answer a question of a read-only job. With no draft, nothing that it writes is committed.
func (e *execution) answer(ctx context.Context, t *turn, question string) (agent.Work, error) {
	result, err := t.Agent(agent.Func(e.steered)).Run(ctx, e.request(question))
	work := agent.Work{Result: result}
	switch {
	case errors.Is(err, agent.ErrContextOverflow):
		return work, err
	case err != nil:
		return work, e.blame(ctx, job.AgentFailed, err)
	case strings.TrimSpace(work.Text) == "":
		return work, stop(job.AgentFailed, "it gave no answer")
	}
	e.result.SteersFollowed = e.steersGiven
	return work, nil
}

// workOn has an agent work on a task, and reports whether that made a commit.
func (e *execution) workOn(ctx context.Context, t *turn, task job.Task) (work agent.Work, changed bool, err error) {
	if e.job.ReadOnly {
		e.draft = nil
		work, err = e.answer(ctx, t, task.Prompt)
		return work, false, err
	}
	work, err = e.code(ctx, t, task.Prompt)
	if err == nil {
		changed, err = e.commitWork(ctx)
	}
	return work, changed, err
}

// wordsSuffice reports whether the job has no commit, and needs none.
func (e *execution) wordsSuffice() bool {
	return (e.job.ReadOnly || e.job.MayAnswer) && e.tree.Head() == e.job.Base
}
