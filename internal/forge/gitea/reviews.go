package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func isPending(review *sdk.PullReview) bool { return review.State == sdk.ReviewStatePending }

// lineComments takes a request for each review that has any.
func (c *client) lineComments(ctx context.Context, number int, reviews []*sdk.PullReview) ([]*sdk.PullReviewComment, error) {
	var comments []*sdk.PullReviewComment
	for _, review := range reviews {
		if review.CodeCommentsCount == 0 || isPending(review) {
			continue
		}
		found, _, err := c.api(ctx).ListPullReviewComments(c.owner, c.name, int64(number), review.ID)
		if err != nil {
			return nil, err
		}
		comments = append(comments, found...)
	}
	return rest.Distinct(comments, func(c *sdk.PullReviewComment) int64 { return c.ID }), nil
}

// lineCommentOf groups comments by their line, as Gitea's page of changed files
// does. A thread's id is that place: the line, negative in the old file, and the path.
func lineCommentOf(c *sdk.PullReviewComment, number int) forge.Comment {
	line := int(cmp.Or(c.LineNum, c.OldLineNum))
	return forge.Comment{
		Conversation: forge.Conversation{Pull: number}, ID: c.ID, Author: userOf(c.Reviewer), Body: c.Body, CreatedAt: c.Created, Edited: c.Updated.After(c.Created),
		Thread: fmt.Sprintf("%d:%s", int64(c.LineNum)-int64(c.OldLineNum), c.Path),
		Lines:  forge.Lines{Path: c.Path, First: line, Last: line, Old: c.OldLineNum != 0, Hunk: excerpt.End(c.DiffHunk, forge.MaxHunkBytes)},
	}
}

// ReviewComments takes the summaries from the timeline, where they are comments. A review itself
// keeps its first words through an edit, and gives the time at which it was begun for that of its submission.
func (c *client) ReviewComments(ctx context.Context, number int) ([]forge.Comment, error) {
	reviews, err := c.reviews(ctx, number)
	reviews = slices.DeleteFunc(reviews, isPending)
	if err != nil || len(reviews) == 0 {
		return nil, err
	}
	onLines, err := c.lineComments(ctx, number, reviews)
	if err != nil {
		return nil, err
	}
	timeline, err := c.timeline(ctx, number)
	if err != nil {
		return nil, err
	}
	submissions := map[int64]timelineEntry{}
	for _, entry := range timeline {
		if entry.Type == "review" {
			submissions[entry.Review] = entry
		}
	}
	var comments []forge.Comment
	for _, review := range reviews {
		if entry := submissions[review.ID]; entry.Body != "" {
			comments = append(comments, forge.Comment{Conversation: forge.Conversation{Pull: number},
				ID: entry.ID, Review: review.ID, Author: userOf(&entry.By), Body: entry.Body, CreatedAt: entry.At, Edited: entry.Updated.After(entry.At)})
		}
	}
	for _, found := range onLines {
		comment := rest.SubmittedAt(submissions[found.ReviewID].At, lineCommentOf(found, number))
		comment.Review, comment.Edited = found.ReviewID, found.Updated.After(comment.CreatedAt)
		comments = append(comments, comment)
	}
	return rest.ByTime(rest.Distinct(comments, rest.CommentID)), nil
}

func (c *client) OpenThreads(ctx context.Context, number int) ([]forge.Thread, error) {
	reviews, err := c.reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	comments, err := c.lineComments(ctx, number, reviews)
	var threads []*forge.Thread
	byID := map[string]*forge.Thread{}
	for _, found := range comments {
		comment := lineCommentOf(found, number)
		thread := byID[comment.Thread]
		if thread == nil {
			thread = &forge.Thread{ID: comment.Thread, Path: comment.Lines.Path, Line: comment.Lines.Last}
			byID[comment.Thread] = thread
			if found.Resolver == nil { // the first comment holds the thread's state
				threads = append(threads, thread)
			}
		}
		thread.Comments = append(thread.Comments, comment)
	}
	return slicesx.Map(threads, deref), err
}

// Reply comments on the thread's line, since the API of Gitea 1.25 has no replies.
func (c *client) Reply(ctx context.Context, in forge.Conversation, thread, body string) (int64, error) {
	place, path, _ := strings.Cut(thread, ":")
	line, err := strconv.ParseInt(place, 10, 64)
	if err != nil || path == "" {
		return 0, fmt.Errorf("there is no thread %q: %w", thread, forge.ErrNotFound)
	}
	review, _, err := c.api(ctx).CreatePullReview(c.owner, c.name, int64(in.Pull), sdk.CreatePullReviewOptions{
		State:    sdk.ReviewStateComment,
		Comments: []sdk.CreatePullReviewComment{{Path: path, Body: body, NewLineNum: max(line, 0), OldLineNum: max(-line, 0)}},
	})
	if err != nil {
		return 0, err
	}
	made, err := c.lineComments(ctx, in.Pull, []*sdk.PullReview{review})
	if len(made) == 0 {
		return 0, err
	}
	return made[len(made)-1].ID, nil
}

func (c *client) EditReply(ctx context.Context, in forge.Conversation, id int64, body string) error {
	return c.EditComment(ctx, in, id, body)
}

// LastReviewed goes by the timeline, where a review's entry is its summary, and comes after its comments on lines.
func (c *client) LastReviewed(ctx context.Context, before forge.Comment) (string, error) {
	reviews, err := c.reviews(ctx, before.Pull)
	if err != nil || len(reviews) == 0 {
		return "", err
	}
	commits := map[int64]string{}
	for _, review := range reviews {
		commits[review.ID] = review.CommitID
	}
	timeline, err := c.timeline(ctx, before.Pull)
	var last timelineEntry
	for _, entry := range timeline {
		if entry.Type == "review" && entry.By.ID == before.Author.ID && entry.ID < before.ID && entry.ID > last.ID && commits[entry.Review] != "" {
			last = entry
		}
	}
	return commits[last.Review], err
}
