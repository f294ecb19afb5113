package gitea

import (
	"context"
	"net/url"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// reviewStates leaves out a pending review, and the request for one.
var reviewStates = map[sdk.ReviewStateType]forge.Review{
	sdk.ReviewStateApproved: forge.Approved, sdk.ReviewStateRequestChanges: forge.ChangesRequested, sdk.ReviewStateComment: forge.Unreviewed,
}

func reviewsOf(found []*sdk.PullReview) (reviews []forge.PullReview) {
	for _, review := range found {
		if state, submitted := reviewStates[review.State]; submitted {
			reviews = append(reviews, forge.PullReview{ID: review.ID, Author: userOf(review.Reviewer), State: state,
				Commit: review.CommitID, SubmittedAt: review.Submitted, Dismissed: review.Dismissed})
		}
	}
	return reviews
}

func (c *client) Reviews(ctx context.Context, number int) ([]forge.PullReview, error) {
	found, err := c.reviews(ctx, number)
	return reviewsOf(found), err
}

// addApprovals fills in what a readiness says of reviews.
func (c *client) addApprovals(ctx context.Context, r *forge.Readiness, number int, branch *sdk.Branch) error {
	found, err := c.reviews(ctx, number)
	if err != nil {
		return err
	}
	official := slices.DeleteFunc(found, func(review *sdk.PullReview) bool { return !review.Official })
	r.ChangesRequested = forge.SumUp(reviewsOf(official)) == forge.ChangesRequested
	isStale := func(review *sdk.PullReview) bool { return review.Stale && review.State == sdk.ReviewStateApproved }
	if name := branch.EffectiveBranchProtectionName; name != "" && slices.ContainsFunc(official, isStale) {
		protection, _, err := get[struct {
			IgnoresStale bool `json:"ignore_stale_approvals"`
		}](ctx, c, "branch_protections/"+url.PathEscape(name))
		if err != nil && !rest.Hidden(err) {
			return err
		} else if protection.IgnoresStale {
			official = slices.DeleteFunc(official, isStale)
		}
	}
	rule := forge.ApprovalRule{Required: int(branch.RequiredApprovals)}
	for _, review := range forge.CurrentVerdicts(reviewsOf(official)) {
		if review.State == forge.Approved {
			rule.By = append(rule.By, review.Author.ID)
		}
	}
	r.MissingApprovals, r.Approvals = max(rule.Required-len(rule.By), 0), []forge.ApprovalRule{rule}
	return nil
}
