package kinds

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run/job"
)

var askRecipe = Recipe{Job: askJob, Wording: render.AskedWording}

// askJob has no setup and no checks: nothing that they could see is kept.
func askJob(ctx context.Context, in Input) (*job.Job, error) {
	j, err := oneTaskJob(ctx, in, nil, "")
	if err != nil {
		return nil, err
	}
	j.Install = job.Install{}
	j.ReadOnly, j.Setup, j.Verify, j.Review, j.Reserved = true, "", nil, false, nil
	assign(j, in, onlyTask(in.Run).Title, "", render.AskTask(in.Run))
	return j, nil
}
