package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

var fixCommand = slashCommand{
	Definition: command.Definition{Name: "fix", Flags: []command.Flag{agentFlag, {Name: "no-verify"}, {Name: "absorb"}},
		Help: "Has an agent mend the failing checks and answer the open review threads. With `--absorb`, each change goes to the pull request that last wrote those lines. The lines that follow are extra instructions."},
	instructsAgent: true,
	do: once(func(ctx context.Context, req request) (string, error) {
		r, head, err := repairRun(ctx, req, kinds.Fix)
		if err != nil {
			return "", err
		}
		feedback, err := kinds.ReadFeedback(ctx, req.Reviews, r, head, req.Runs.Repo.Fetched().Config.Run.TrustedBots)
		if err != nil {
			return "", err
		}
		r.Subject = feedback.Subject()
		if r.Subject == "" {
			return render.NothingToFix(head, feedback.LeftOut), nil
		}
		if req.Has("absorb") {
			r.Request.Absorb = &run.Absorb{By: req.comment.Author}
		}
		return "", req.queue(ctx, r)
	}),
}

// repairRun returns a run that needs no spec, with its branch's head.
func repairRun(ctx context.Context, req request, kind run.Kind) (*run.Run, string, error) {
	head, snapshot, err := req.Runs.Branches().Head(ctx, req.pull)
	if err != nil {
		return nil, "", err
	}
	agent, err := chooseAgent(req, snapshot.Config.Agents.Default)
	if err != nil {
		return nil, "", err
	}
	return kinds.New(req.id, kind, req.pull, run.Request{Agent: agent, NoVerify: req.Has("no-verify"), Instructions: comment.Typed(req.Following)}), head, nil
}
