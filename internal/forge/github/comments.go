package github

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

func (c *client) Self(ctx context.Context) (forge.User, error) {
	return c.forge.self.Get(func() (forge.User, error) { return c.forge.account.identify(ctx, c.api) })
}

func commentOf(comment *gh.IssueComment, in forge.Conversation) forge.Comment {
	return forge.Comment{
		ID: comment.GetID(), Conversation: in, Author: userOf(comment.GetUser()), Body: comment.GetBody(),
		CreatedAt: comment.GetCreatedAt().Time, Edited: comment.GetUpdatedAt().After(comment.GetCreatedAt().Time),
	}
}

// comments lists those of one conversation, or with zero those of the whole repository.
func (c *client) comments(ctx context.Context, number int, opts gh.IssueListCommentsOptions) rest.Pages[*gh.IssueComment] {
	return pages(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		opts.ListOptions = page
		return c.api.Issues.ListComments(ctx, c.owner, c.name, number, &opts)
	})
}

func (c *client) Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error) {
	found, err := c.comments(ctx, in.Number(), gh.IssueListCommentsOptions{}).All()
	var comments []forge.Comment
	for _, comment := range found {
		// Issues and pull requests share their numbers and this list.
		comments = append(comments, commentOf(comment, cmp.Or(conversationOf(comment), in)))
	}
	return rest.Distinct(comments, rest.CommentID), err
}

// Only its address tells a comment on a pull request from one on an issue.
var commentURL = regexp.MustCompile(`/(pull|issues)/([0-9]{1,9})#issuecomment-[0-9]+$`)

// conversationOf is zero for an address of another form.
func conversationOf(comment *gh.IssueComment) forge.Conversation {
	match := commentURL.FindStringSubmatch(comment.GetHTMLURL())
	if match == nil {
		return forge.Conversation{}
	}
	number, _ := strconv.Atoi(match[2])
	if match[1] == "issues" {
		return forge.Conversation{Issue: number}
	}
	return forge.Conversation{Pull: number}
}

// CommentsSince reads from the newest back. The API's own "since" would change
// the address each time, and no ETag would ever match.
func (c *client) CommentsSince(ctx context.Context, since time.Time) ([]forge.Comment, error) {
	since = since.Truncate(time.Second)
	found, err := c.comments(ctx, 0, gh.IssueListCommentsOptions{Sort: new("created"), Direction: new("desc")}).
		While(func(comment *gh.IssueComment) bool { return !comment.GetCreatedAt().Before(since) })
	var comments []forge.Comment
	for _, comment := range found {
		if in := conversationOf(comment); in.Number() != 0 {
			comments = append(comments, commentOf(comment, in))
		}
	}
	return rest.Distinct(comments, rest.CommentID), err
}

const askLastEdit = `query($id: ID!) { node(id: $id) { ... on IssueComment { lastEditedAt } } }`

// WasEdited asks GraphQL, since a new comment's two times can be a second apart. If that has no answer, the times decide.
func (c *client) WasEdited(ctx context.Context, comment forge.Comment) (bool, error) {
	all, err := c.comments(ctx, comment.Number(), gh.IssueListCommentsOptions{}).All()
	i := slices.IndexFunc(all, func(other *gh.IssueComment) bool { return other.GetID() == comment.ID })
	if err != nil || i < 0 {
		return true, err
	}
	type node struct{ LastEditedAt *time.Time }
	last, err := graphQL[struct{ Node *node }](ctx, c, askLastEdit, variables{ID: all[i].GetNodeID()})
	_, limited := errors.AsType[*forge.RateLimitError](err)
	if _, refused := errors.AsType[queryError](err); refused && !limited || errors.Is(err, forge.ErrNotFound) {
		return true, nil
	}
	return last.Node == nil || last.Node.LastEditedAt != nil, err
}

func (c *client) CreateComment(ctx context.Context, in forge.Conversation, body string) (int64, error) {
	comment, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.name, in.Number(), &gh.IssueComment{Body: &body})
	return comment.GetID(), err
}

func (c *client) EditComment(ctx context.Context, _ forge.Conversation, id int64, body string) error {
	_, _, err := c.api.Issues.EditComment(ctx, c.owner, c.name, id, &gh.IssueComment{Body: &body})
	return err
}

func (c *client) Acknowledge(ctx context.Context, _ forge.Conversation, id int64) error {
	_, _, err := c.api.Reactions.CreateIssueCommentReaction(ctx, c.owner, c.name, id, "eyes")
	return err
}
