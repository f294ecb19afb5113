package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
)

var changesCommand = slashCommand{
	Definition: command.Definition{Name: "changes", Help: "Shows how this pull request's own diff has changed since your last review, with nothing that a restack brought."},
	passive:    true,
	do: func(ctx context.Context, req request) (string, error) {
		reviewed, err := req.Forge.LastReviewed(ctx, req.comment)
		if reviewed == "" {
			return render.NoReview, err
		}
		req.Chains.Graph.Add(req.pull)
		if err := req.Chains.Observe(ctx); err != nil {
			return "", err
		}
		comparison, err := req.Chains.Compare(ctx, req.pull.Number, reviewed)
		if comparison == nil || err != nil {
			return render.ReviewLost(reviewed), err
		}
		return render.SinceReview(comparison), nil
	},
}
