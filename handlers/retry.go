package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/stack"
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
	return "", resumeRun(ctx, req, earlier, stopped[len(stopped)-1], comment.Typed(req.Following))
}

// resumeRun starts what goes on from a run that stopped, with a person's words as further instructions.
func resumeRun(ctx context.Context, req request, earlier stack.Earlier, stopped *run.Run, words string) error {
	if stopped.Layer != nil {
		layers := earlier.Retry(stopped.Layer.Stack, req.id)
		if err := instruct(req, words, layers...); err != nil {
			return err
		}
		return req.queueStack(ctx, layers)
	}
	if _, _, err := req.Runs.Branches().Head(ctx, req.pull); err != nil {
		return err
	}
	again := stopped.Retry(req.id)
	if err := instruct(req, words, again); err != nil {
		return err
	}
	return req.queue(ctx, again)
}

// instruct gives runs the command's options and words.
func instruct(req request, words string, runs ...*run.Run) (err error) {
	for _, r := range runs {
		r.Instruct(words)
		landWhenOpened(req, r)
		r.InThread, r.Request.NoVerify = req.comment.Thread, r.Request.NoVerify || req.Has("no-verify")
		r.Request.Agent, err = chooseAgent(req, r.Request.Agent)
		if err != nil {
			return err
		}
	}
	return nil
}
