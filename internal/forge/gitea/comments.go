package gitea

import (
	"cmp"
	"context"
	"path"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func commentOf(c *sdk.Comment) forge.Comment {
	number, _ := strconv.Atoi(path.Base(cmp.Or(c.PRURL, c.IssueURL)))
	in := forge.Conversation{Pull: number}
	if c.PRURL == "" {
		in = forge.Conversation{Issue: number}
	}
	return forge.Comment{ID: c.ID, Conversation: in, Author: userOf(c.Poster), Body: c.Body, CreatedAt: c.Created, Edited: c.Updated.After(c.Created)}
}

// Comments makes one request: Gitea does not page this list.
func (c *client) Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error) {
	found, _, err := c.api(ctx).ListIssueComments(c.owner, c.name, int64(in.Number()), sdk.ListIssueCommentOptions{})
	return rest.Distinct(slicesx.Map(found, commentOf), rest.CommentID), err
}

func (c *client) CommentsSince(ctx context.Context, since time.Time) ([]forge.Comment, error) {
	since = since.UTC().Truncate(time.Second)
	// Gitea's "since" is about the last change, and so finds more.
	found, err := pages(func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return c.api(ctx).ListRepoIssueComments(c.owner, c.name, sdk.ListIssueCommentOptions{ListOptions: page, Since: since})
	}).All()
	comments := slicesx.Filter(slicesx.Map(found, commentOf), func(comment forge.Comment) bool { return !comment.CreatedAt.Before(since) })
	return rest.Distinct(comments, rest.CommentID), err
}

// WasEdited needs no request: on Gitea only an edit moves a comment's time.
func (c *client) WasEdited(_ context.Context, comment forge.Comment) (bool, error) {
	return comment.Edited, nil
}

func (c *client) CreateComment(ctx context.Context, in forge.Conversation, body string) (int64, error) {
	created, _, err := c.api(ctx).CreateIssueComment(c.owner, c.name, int64(in.Number()), sdk.CreateIssueCommentOption{Body: body})
	return deref(created).ID, err
}

func (c *client) EditComment(ctx context.Context, _ forge.Conversation, id int64, body string) error {
	_, _, err := c.api(ctx).EditIssueComment(c.owner, c.name, id, sdk.EditIssueCommentOption{Body: body})
	return err
}

func (c *client) Acknowledge(ctx context.Context, comment forge.Comment) (err error) {
	if comment.HandOver != "" {
		_, _, err = c.api(ctx).PostIssueReaction(c.owner, c.name, int64(comment.Issue), "eyes")
	} else {
		_, _, err = c.api(ctx).PostIssueCommentReaction(c.owner, c.name, comment.ID, "eyes")
	}
	return err
}
