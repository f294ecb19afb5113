package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

func (c *client) reviews(ctx context.Context, number int) ([]*gh.PullRequestReview, error) {
	return pages(func(page gh.ListOptions) ([]*gh.PullRequestReview, *gh.Response, error) {
		return c.api.PullRequests.ListReviews(ctx, c.owner, c.name, number, &page)
	}).All()
}

func (c *client) lineComments(ctx context.Context, number int) ([]*gh.PullRequestComment, error) {
	found, err := pages(func(page gh.ListOptions) ([]*gh.PullRequestComment, *gh.Response, error) {
		return c.api.PullRequests.ListComments(ctx, c.owner, c.name, number, &gh.PullRequestListCommentsOptions{ListOptions: page})
	}).All()
	return rest.Distinct(found, (*gh.PullRequestComment).GetID), err
}

func summaryOf(review *gh.PullRequestReview, number int) forge.Comment {
	return forge.Comment{
		Conversation: forge.Conversation{Pull: number}, Series: forge.ReviewSeries, ID: review.GetID(),
		Author: userOf(review.User), Body: review.GetBody(), CreatedAt: review.GetSubmittedAt().Time,
	}
}

// lineCommentOf names a thread by its first comment.
func lineCommentOf(c *gh.PullRequestComment, number int) forge.Comment {
	lines := forge.Lines{Path: c.GetPath()}
	if c.GetSubjectType() != "file" {
		lines.First, lines.Last = c.GetStartLine(), c.GetLine()
		if lines.Last == 0 { // it is outdated
			lines.First, lines.Last = c.GetOriginalStartLine(), c.GetOriginalLine()
		}
		lines.First = cmp.Or(lines.First, lines.Last)
		lines.Old, lines.Hunk = c.GetSide() == "LEFT", excerpt.End(c.GetDiffHunk(), forge.MaxHunkBytes)
	}
	return forge.Comment{
		Conversation: forge.Conversation{Pull: number}, Series: forge.LineSeries, ID: c.GetID(), Author: userOf(c.User), Body: c.GetBody(),
		CreatedAt: c.GetCreatedAt().Time, Edited: c.GetUpdatedAt().After(c.GetCreatedAt().Time),
		Thread: strconv.FormatInt(cmp.Or(c.GetInReplyTo(), c.GetID()), 10), Lines: lines,
	}
}

// ReviewComments has the line comments of the reviews that are submitted, and those that are part of none.
func (c *client) ReviewComments(ctx context.Context, number int) ([]forge.Comment, error) {
	reviews, err := c.reviews(ctx, number)
	reviews = slices.DeleteFunc(reviews, func(review *gh.PullRequestReview) bool { return review.GetState() == "PENDING" })
	if err != nil {
		return nil, err
	}
	onLines, err := c.lineComments(ctx, number)
	if err != nil {
		return nil, err
	}
	var comments []forge.Comment
	submitted := map[int64]time.Time{}
	for _, review := range rest.Distinct(reviews, (*gh.PullRequestReview).GetID) {
		submitted[review.GetID()] = review.GetSubmittedAt().Time
		if summary := summaryOf(review, number); summary.Body != "" {
			summary.Review, summary.Edited = review.GetID(), true // REST has no time of change for it
			comments = append(comments, summary)
		}
	}
	for _, found := range onLines {
		if at, isSubmitted := submitted[found.GetPullRequestReviewID()]; isSubmitted || found.PullRequestReviewID == nil {
			comment := rest.SubmittedAt(at, lineCommentOf(found, number))
			comment.Review = found.GetPullRequestReviewID()
			comments = append(comments, comment)
		}
	}
	return rest.ByTime(comments), nil
}

func (c *client) Reply(ctx context.Context, in forge.Conversation, thread, body string) (int64, error) {
	first, err := strconv.ParseInt(thread, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("there is no thread %q: %w", thread, forge.ErrNotFound)
	}
	reply, _, err := send[gh.PullRequestComment](ctx, c, http.MethodPost, fmt.Sprintf("pulls/%d/comments/%d/replies", in.Pull, first), &gh.IssueComment{Body: &body})
	return reply.GetID(), err
}

func (c *client) EditReply(ctx context.Context, _ forge.Conversation, id int64, body string) error {
	_, _, err := c.api.PullRequests.EditComment(ctx, c.owner, c.name, id, &gh.PullRequestComment{Body: &body})
	return err
}

// LastReviewed passes over the reviews that GitHub makes of mere replies.
func (c *client) LastReviewed(ctx context.Context, before forge.Comment) (string, error) {
	reviews, err := c.reviews(ctx, before.Pull)
	reviews = slices.DeleteFunc(reviews, func(review *gh.PullRequestReview) bool {
		return review.GetUser().GetID() != before.Author.ID || review.GetState() == "PENDING" || review.GetSubmittedAt().After(before.CreatedAt)
	})
	if err != nil || len(reviews) == 0 {
		return "", err
	}
	onLines, err := c.lineComments(ctx, before.Pull)
	if err != nil {
		return "", err
	}
	var own int64
	if before.Series == forge.ReviewSeries {
		own = before.ID
	}
	beginsThread := map[int64]bool{}
	for _, found := range onLines {
		if before.Series == forge.LineSeries && found.GetID() == before.ID {
			own = found.GetPullRequestReviewID()
		} else if found.GetInReplyTo() == 0 {
			beginsThread[found.GetPullRequestReviewID()] = true
		}
	}
	// A review gets its id when it is begun.
	slices.SortStableFunc(reviews, func(a, b *gh.PullRequestReview) int { return a.GetSubmittedAt().Compare(b.GetSubmittedAt().Time) })
	for _, review := range slices.Backward(reviews) {
		if review.GetID() != own && (review.GetState() != "COMMENTED" || review.GetBody() != "" || beginsThread[review.GetID()]) {
			return review.GetCommitID(), nil
		}
	}
	return "", nil
}
