package handlers

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// thread returns what anyone has said in the request's thread before it, oldest first.
func (r request) thread(ctx context.Context) ([]forge.Comment, error) {
	if r.comment.Thread == "" {
		return nil, nil
	}
	history, err := r.Board.ReadWithReviews(ctx, r.comment.Conversation)
	return slices.DeleteFunc(history.Comments, func(c forge.Comment) bool { return c.Thread != r.comment.Thread || !c.Before(r.comment) }), err
}

// readIssue returns the request's issue, and whether a person with write access wrote it.
func (r request) readIssue(ctx context.Context) (issue forge.Issue, byWriter bool, err error) {
	issue, err = r.Forge.Issue(ctx, r.comment.Issue)
	if err == nil && !issue.Author.Bot {
		byWriter, err = r.Forge.CanWrite(ctx, issue.Author)
	}
	return issue, byWriter, err
}

// vouchedIssue returns the request's issue, whose title and text its writer has vouched for by making the request.
// It is for use before the bot comments there, since Gitea does not tell that from an edit.
func (r request) vouchedIssue(ctx context.Context) (forge.Issue, error) {
	issue, byWriter, err := r.readIssue(ctx)
	if byWriter || err != nil {
		return issue, err
	}
	// The text was read first, so no edit can slip in between.
	if edited, err := r.Forge.IssueEditedSince(ctx, r.comment); err != nil {
		return forge.Issue{}, err
	} else if edited {
		return forge.Issue{}, refusal.New(render.HandOverAgain(issue.Author.Login))
	}
	return issue, nil
}
