package giteatest

import (
	"cmp"
	"slices"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"
)

// Review submits a review that only comments, and returns its id.
func (r *Repo) Review(by *Account, number int, summary string, lines ...sdk.CreatePullReviewComment) int64 {
	r.t.Helper()
	review, _, err := by.API.CreatePullReview(owner, r.Name, int64(number), sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, Body: summary, Comments: lines})
	require.NoError(r.t, err)
	return review.ID
}

// CommentOnLine has the writer start a thread, and returns the id of the review that holds it.
func (r *Repo) CommentOnLine(number int, path string, line int, body string) int64 {
	r.t.Helper()
	return r.Review(r.server.Writer, number, "", sdk.CreatePullReviewComment{Path: path, NewLineNum: int64(line), Body: body})
}

// LineComments returns the line comments of all reviews of a pull request, oldest first.
func (r *Repo) LineComments(number int) (all []*sdk.PullReviewComment) {
	r.t.Helper()
	api := r.server.Writer.API
	reviews, _, err := api.ListPullReviews(owner, r.Name, int64(number), sdk.ListPullReviewsOptions{})
	require.NoError(r.t, err)
	for _, review := range reviews {
		found, _, err := api.ListPullReviewComments(owner, r.Name, int64(number), review.ID)
		require.NoError(r.t, err)
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// OpenIssue opens an issue and returns its number.
func (r *Repo) OpenIssue(by *Account, title, body string) int {
	r.t.Helper()
	issue, _, err := by.API.CreateIssue(owner, r.Name, sdk.CreateIssueOption{Title: title, Body: body})
	require.NoError(r.t, err)
	return int(issue.Index)
}

// Label makes a label, and puts it on a pull request or an issue.
func (r *Repo) Label(number int, name string) {
	r.t.Helper()
	label, _, err := r.server.Writer.API.CreateLabel(owner, r.Name, sdk.CreateLabelOption{Name: name, Color: "#ededed"})
	require.NoError(r.t, err)
	_, _, err = r.server.Writer.API.AddIssueLabels(owner, r.Name, int64(number), sdk.IssueLabelsOption{Labels: []int64{label.ID}})
	require.NoError(r.t, err)
}

// Assign makes the bot an issue's assignee.
func (r *Repo) Assign(number int) {
	r.t.Helper()
	_, _, err := r.server.Writer.API.EditIssue(owner, r.Name, int64(number), sdk.EditIssueOption{Assignees: []string{r.server.Bot.Login}})
	require.NoError(r.t, err)
}
