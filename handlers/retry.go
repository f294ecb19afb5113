package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/run"
)

var retryCommand = slashCommand{
	Definition: command.Definition{Name: "retry", Flags: []command.Flag{agentFlag},
		Help: "Goes on from the kept work of the last run that stopped. The lines that follow are extra instructions."},
	onIssues: true,
	do:       retry,
}

func retry(ctx context.Context, req request) (string, error) {
	earlier, err := req.Runs.Earlier(ctx, req.comment.Conversation)
	if err != nil || run.Latest(earlier.Runs, req.id) != nil {
		return "", err
	}
	if err := req.Runs.AwaitStops(ctx, earlier.Runs); err != nil {
		return "", err
	}
	stopped := run.Retryable(earlier.Runs)
	if stopped == nil {
		return "There is nothing to retry: no run that was asked for here has stopped short.", nil
	}
	last := stopped[len(stopped)-1]
	if last.Layer != nil {
		layers := earlier.Retry(last.Layer.Stack, req.id)
		if err := instruct(req, layers...); err != nil {
			return "", err
		}
		return "", req.Runs.AddStack(ctx, layers)
	}
	if _, _, err := req.Runs.Branches().Head(ctx, req.pull); err != nil {
		return "", err
	}
	again := last.Retry(req.id)
	if err := instruct(req, again); err != nil {
		return "", err
	}
	return "", req.Runs.Add(ctx, again)
}

// instruct gives runs the command's agent and extra instructions.
func instruct(req request, runs ...*run.Run) (err error) {
	for _, r := range runs {
		r.Instruct(comment.Visible(req.Following))
		r.Request.Agent, err = chooseAgent(req, r.Request.Agent)
		if err != nil {
			return err
		}
	}
	return nil
}
