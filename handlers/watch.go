package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/run"
)

var landFlag = command.Flag{Name: "land"}

var watchCommand = slashCommand{
	Definition: command.Definition{Name: "watch", Flags: []command.Flag{landFlag},
		Help: "Looks after this pull request and those below it: an agent repairs failed checks, requests for changes and conflicts. " +
			"`--land`, here and on `run`, `do` and `approve`, also merges each once it is green and a writer has approved its diff."},
	do: func(ctx context.Context, req request) (string, error) {
		return req.Watches.Begin(ctx, req.order(), req.pull, req.Has("land"))
	},
}

func (r request) order() watch.Order {
	order := watch.Order{ID: r.id, Comment: r.comment}
	order.Comment.Body = ""
	return order
}

// orLanding gives --land its meaning on a pull request, for a command that starts a run. landWhenOpened covers those that the run opens.
func orLanding(start handler) handler {
	return func(ctx context.Context, req request) (string, error) {
		if !req.Has("land") || req.comment.IsIssue() {
			return start(ctx, req)
		}
		// A command is not repeated once its run has a comment, so what can fail comes before that.
		if _, err := req.Watches.Branches.Observe(ctx); err != nil {
			return "", err
		}
		if reply, err := start(ctx, req); reply != "" || err != nil {
			return reply, err
		}
		return "", req.Watches.BeginAfterRun(ctx, req.order(), req.pull)
	}
}

// landWhenOpened has the pull request that a layer opens watched and landed, if the command says --land.
func landWhenOpened(req request, r *run.Run) {
	if req.Has("land") && r.Layer != nil {
		r.Request.Land = new(req.order().Comment)
	}
}
