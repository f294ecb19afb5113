package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

var resolveCommand = slashCommand{
	Definition: command.Definition{Name: "resolve", Flags: []command.Flag{agentFlag},
		Help: "Has an agent resolve the conflict that stops this pull request's restack. The lines that follow are extra instructions."},
	do: once(func(ctx context.Context, req request) (string, error) {
		r, _, err := repairRun(ctx, req, kinds.Resolve)
		if err != nil {
			return "", err
		}
		conflict, err := req.Chains.Conflict(ctx, req.pull)
		if err != nil {
			return "", err
		}
		r.Subject = render.ResolveSubject(conflict.Base)
		return "", req.queue(ctx, r)
	}),
}
