package gitlab

import (
	"context"
	"net/http"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// approvals has all who have approved, reviewers or not. Its "approved" would be true wherever none is required.
type approvals struct {
	Required int `json:"approvals_required"`
	Left     int `json:"approvals_left"`
	By       []struct {
		User user `json:"user"`
	} `json:"approved_by"`
}

// verdicts lists those that stand, with no more than their authors and states.
func (c *client) verdicts(ctx context.Context, number int) (reviews []forge.PullReview, given approvals, err error) {
	reviewers, err := list[struct {
		User  user   `json:"user"`
		State string `json:"state"`
	}](ctx, c, requestPath(number)+"/reviewers")
	if err != nil {
		return nil, given, err
	}
	given, _, err = send[approvals](ctx, c, http.MethodGet, requestPath(number)+"/approvals", nil)
	for _, approval := range given.By {
		reviews = append(reviews, forge.PullReview{Author: approval.User.neutral(), State: forge.Approved})
	}
	for _, reviewer := range reviewers {
		if reviewer.State == "requested_changes" {
			reviews = append(reviews, forge.PullReview{Author: reviewer.User.neutral(), State: forge.ChangesRequested})
		}
	}
	return reviews, given, err
}

// verdictNotes are what GitLab itself writes when a verdict is given.
var verdictNotes = map[forge.Review]string{forge.Approved: "approved this merge request", forge.ChangesRequested: "requested changes"}

// Reviews dates each verdict by its note, and takes the head that the merge request had then.
func (c *client) Reviews(ctx context.Context, number int) ([]forge.PullReview, error) {
	reviews, _, err := c.verdicts(ctx, number)
	if err != nil || reviews == nil {
		return nil, err
	}
	notes, err := list[note](ctx, c, requestPath(number)+"/notes")
	if err != nil {
		return nil, err
	}
	versions, err := list[struct {
		ID        int64   `json:"id"`
		Head      string  `json:"head_commit_sha"`
		CreatedAt instant `json:"created_at"`
	}](ctx, c, requestPath(number)+"/versions")
	for i := range reviews {
		review, latest := &reviews[i], int64(0)
		for _, n := range notes {
			if n.System && n.Author.ID == review.Author.ID && n.Body == verdictNotes[review.State] && n.ID > review.ID {
				review.ID, review.SubmittedAt = n.ID, n.CreatedAt.Time
			}
		}
		for _, version := range versions {
			if !version.CreatedAt.After(review.SubmittedAt) && version.ID > latest {
				review.Commit, latest = version.Head, version.ID
			}
		}
	}
	slices.SortStableFunc(reviews, func(a, b forge.PullReview) int { return a.SubmittedAt.Compare(b.SubmittedAt) })
	return reviews, err
}

// addApprovals fills in what a readiness says of reviews. Each rule has its own approvers, and one person may meet several.
func (c *client) addApprovals(ctx context.Context, r *forge.Readiness, number int) error {
	reviews, given, err := c.verdicts(ctx, number)
	r.ChangesRequested, r.MissingApprovals = forge.SumUp(reviews) == forge.ChangesRequested, given.Left
	if err != nil || given.Required == 0 || len(given.By) == 0 {
		return err
	}
	state, _, err := send[struct {
		Rules []struct {
			Required int    `json:"approvals_required"`
			By       []user `json:"approved_by"`
		} `json:"rules"`
	}](ctx, c, http.MethodGet, requestPath(number)+"/approval_state", nil)
	for _, rule := range state.Rules {
		r.Approvals = append(r.Approvals, forge.ApprovalRule{Required: rule.Required, By: rest.Map(rule.By, func(u user) int64 { return u.ID })})
	}
	return err
}
