package github

import (
	"cmp"
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/forge"
)

var reviewStates = map[string]forge.Review{"APPROVED": forge.Approved, "CHANGES_REQUESTED": forge.ChangesRequested}

func (c *client) Reviews(ctx context.Context, number int) (reviews []forge.PullReview, err error) {
	found, err := c.reviews(ctx, number)
	for _, review := range found {
		if state := review.GetState(); state != "PENDING" {
			reviews = append(reviews, forge.PullReview{ID: review.GetID(), Author: userOf(review.User), State: cmp.Or(reviewStates[state], forge.Unreviewed),
				Commit: review.GetCommitID(), SubmittedAt: review.GetSubmittedAt().Time, Dismissed: state == "DISMISSED"})
		}
	}
	return reviews, err
}

const askApprovals = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { baseRef { refUpdateRule { requiredApprovingReviewCount requiresCodeOwnerReviews } } }
  }
}`

// classicApprovals is how many classic protection wants of a pull request that GitHub calls approved. Where that is hidden, it is taken for one.
func (c *client) classicApprovals(ctx context.Context, number int) (int, error) {
	type rule struct {
		RequiredApprovingReviewCount int
		RequiresCodeOwnerReviews     bool
	}
	type pullRequest struct{ BaseRef struct{ RefUpdateRule *rule } }
	type repository struct{ PullRequest pullRequest }
	found, err := graphQL[struct{ Repository repository }](ctx, c, askApprovals, c.variablesFor(number))
	if err != nil && !forge.Refused(err) && !errors.Is(err, forge.ErrNotFound) {
		return 0, err
	}
	shown := cmp.Or(found.Repository.PullRequest.BaseRef.RefUpdateRule, &rule{RequiredApprovingReviewCount: 1})
	if shown.RequiresCodeOwnerReviews {
		return max(shown.RequiredApprovingReviewCount, 1), nil
	}
	return shown.RequiredApprovingReviewCount, nil
}

// addApprovals fills in what a readiness says of reviews.
func (c *client) addApprovals(ctx context.Context, r *forge.Readiness, s mergeState, rules branchRules) error {
	p, rule := s.PullRequest, forge.ApprovalRule{Required: rules.approvals}
	for _, review := range p.LatestOpinionatedReviews.Nodes {
		r.ChangesRequested = r.ChangesRequested || review.State == "CHANGES_REQUESTED"
		if review.State == "APPROVED" {
			rule.By = append(rule.By, review.Author.DatabaseID)
		}
	}
	r.MissingApprovals = max(rule.Required-len(rule.By), 0)
	if p.ReviewDecision == "REVIEW_REQUIRED" {
		r.MissingApprovals = max(r.MissingApprovals, 1)
	}
	if p.ReviewDecision == "APPROVED" && rules.codeOwners {
		rule.Required = max(rule.Required, 1)
	}
	if p.ReviewDecision == "APPROVED" && rules.classic {
		classic, err := c.classicApprovals(ctx, p.Number)
		if err != nil {
			return err
		}
		rule.Required = max(rule.Required, classic)
	}
	r.Approvals = []forge.ApprovalRule{rule}
	return nil
}
