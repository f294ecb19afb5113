package handlers

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain/split"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
)

var splitCommand = slashCommand{
	Definition: command.Definition{
		Name:  "split",
		Flags: []command.Flag{{Name: "apply"}},
		Help:  "Proposes how to cut this pull request's commits into a chain. `--apply` makes that chain, or the one in the lines that follow.",
	},
	do: func(ctx context.Context, req request) (string, error) {
		if req.Has("apply") {
			return applySplit(ctx, req)
		}
		if split.IsGrouping(req.Following) {
			return "Nothing was made. To make the chain in this comment, put it under `/harness split --apply`.", nil
		}
		grouping, err := req.Chains.ProposeSplit(ctx, req.pull)
		if err != nil {
			return "", err
		}
		return render.SplitProposal(grouping), nil
	},
}

func applySplit(ctx context.Context, req request) (_ string, err error) {
	grouping := req.Following
	if !split.IsGrouping(grouping) {
		grouping, err = lastProposal(ctx, req)
		if err != nil {
			return "", err
		}
	}
	made, err := req.Chains.ApplySplit(ctx, req.pull, grouping)
	if err != nil {
		return "", err
	}
	return render.SplitMade(req.pull, made), nil
}

// lastProposal returns the grouping that the commenter was shown, or "", so
// that a pull request which has changed since is not cut in a way that nobody saw.
func lastProposal(ctx context.Context, req request) (string, error) {
	self, err := req.Forge.Self(ctx)
	if err != nil {
		return "", err
	}
	comments, err := req.Forge.Comments(ctx, req.pull.Conversation())
	for _, c := range slices.Backward(comments) {
		if grouping := render.ProposalIn(c.Body); grouping != "" && c.Author.Login == self.Login && comment.IsOurs(c.Body) {
			return grouping, nil
		}
	}
	return "", err
}
