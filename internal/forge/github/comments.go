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

// comments lists the comments of one conversation, or with zero of the whole repository.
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

func (c *client) CreateComment(ctx context.Context, in forge.Conversation, body string) (int64, error) {
	comment, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.name, in.Number(), &gh.IssueComment{Body: &body})
	return comment.GetID(), err
}

func (c *client) EditComment(ctx context.Context, _ forge.Conversation, id int64, body string) error {
	_, _, err := c.api.Issues.EditComment(ctx, c.owner, c.name, id, &gh.IssueComment{Body: &body})
	return err
}

// node is a comment of any series.
type node interface {
	GetID() int64
	GetNodeID() string
}

func nodeAmong[T node](all []T, id int64) string {
	if i := slices.IndexFunc(all, func(other T) bool { return other.GetID() == id }); i >= 0 {
		return all[i].GetNodeID()
	}
	return ""
}

// nodeID is a comment's id in GraphQL, or empty if it is gone. The list was just read, so asking again is free.
func (c *client) nodeID(ctx context.Context, comment forge.Comment) (string, error) {
	switch comment.Series {
	case forge.ReviewSeries:
		all, err := c.reviews(ctx, comment.Pull)
		return nodeAmong(all, comment.ID), err
	case forge.LineSeries:
		all, err := c.lineComments(ctx, comment.Pull)
		return nodeAmong(all, comment.ID), err
	default:
		all, err := c.comments(ctx, comment.Number(), gh.IssueListCommentsOptions{}).All()
		return nodeAmong(all, comment.ID), err
	}
}

const askLastEdit = `query($id: ID!) { node(id: $id) { ... on Comment { lastEditedAt } } }`

// lastEdit is zero for a comment or an issue that has had none. It fails with ErrCannotTell if GraphQL has no answer.
func (c *client) lastEdit(ctx context.Context, nodeID string) (time.Time, error) {
	last, err := graphQL[struct {
		Node *struct{ LastEditedAt time.Time }
	}](ctx, c, askLastEdit, variables{ID: nodeID})
	_, limited := errors.AsType[*forge.RateLimitError](err)
	_, refused := errors.AsType[queryError](err)
	switch {
	case refused && !limited, errors.Is(err, forge.ErrNotFound), err == nil && last.Node == nil:
		return time.Time{}, forge.ErrCannotTell
	case err != nil:
		return time.Time{}, err
	}
	return last.Node.LastEditedAt, nil
}

// WasEdited asks GraphQL, since a new comment's two times can be a second apart. If that has no answer, the times decide.
// What was changed in a review while it was pending is no edit.
func (c *client) WasEdited(ctx context.Context, comment forge.Comment) (bool, error) {
	id, err := c.nodeID(ctx, comment)
	if err != nil || id == "" {
		return true, err
	}
	at, err := c.lastEdit(ctx, id)
	if errors.Is(err, forge.ErrCannotTell) && comment.Series != forge.ReviewSeries {
		return true, nil
	}
	return !at.Before(comment.CreatedAt) && !at.IsZero(), err
}

const addEyes = `mutation($id: ID!) { addReaction(input: {subjectId: $id, content: EYES}) { clientMutationId } }`

func (c *client) Acknowledge(ctx context.Context, comment forge.Comment) (err error) {
	switch comment.Series {
	case forge.CommentSeries:
		_, _, err = c.api.Reactions.CreateIssueCommentReaction(ctx, c.owner, c.name, comment.ID, "eyes")
	case forge.LineSeries:
		_, _, err = c.api.Reactions.CreatePullRequestCommentReaction(ctx, c.owner, c.name, comment.ID, "eyes")
	case forge.EventSeries:
		_, _, err = c.api.Reactions.CreateIssueReaction(ctx, c.owner, c.name, comment.Issue, "eyes")
	case forge.ReviewSeries: // REST has no route for it
		id, err := c.nodeID(ctx, comment)
		if err != nil {
			return err
		}
		return c.mutate(ctx, addEyes, variables{ID: id})
	}
	return err
}
