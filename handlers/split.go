package handlers

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain/split"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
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
		grouping, err := split.ProposeFor(ctx, req.Chains, req.pull)
		if err != nil {
			return "", err
		}
		return split.Proposal(grouping), nil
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
	made, err := split.Apply(ctx, req.Chains, req.pull, req.comment.Author, grouping)
	if err != nil {
		return "", err
	}
	return split.Made(req.pull, made), nil
}

// lastProposal returns the grouping that the commenter was shown, or "", so
// that a pull request which has changed since is not cut in a way that nobody saw.
func lastProposal(ctx context.Context, req request) (string, error) {
	self, err := req.Forge.Self(ctx)
	if err != nil {
		return "", err
	}
	history, err := req.Board.ReadWithReviews(ctx, req.pull.Conversation())
	for _, c := range slices.Backward(history.Comments) {
		if grouping := split.ProposalIn(c.Body); grouping != "" && c.Author.Login == self.Login && comment.IsOurs(c.Body) {
			return grouping, nil
		}
	}
	return "", err
}
