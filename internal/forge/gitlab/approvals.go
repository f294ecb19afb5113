package gitlab

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// approvals has all who have approved, reviewers or not. Its "approved" would be true wherever none is required.
type approvals struct {
	Required int        `json:"approvals_required"`
	Left     int        `json:"approvals_left"`
	By       []approval `json:"approved_by"`
}

type approval struct {
	User user `json:"user"`
	// At is zero in older versions.
	At timestamp `json:"approved_at"`
}

// verdicts lists the approvals and objections that are in force, with no ids and no commits.
func (c *client) verdicts(ctx context.Context, number int) (reviews []forge.PullReview, given approvals, err error) {
	reviewers, err := list[struct {
		User  user   `json:"user"`
		State string `json:"state"`
	}](ctx, c, requestPath(number)+"/reviewers")
	if err != nil {
		return nil, given, err
	}
	given, _, err = send[approvals](ctx, c, http.MethodGet, requestPath(number)+"/approvals", nil)
	for _, a := range given.By {
		reviews = append(reviews, forge.PullReview{Author: a.User.neutral(), State: forge.Approved, SubmittedAt: a.At.Time})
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

// Reviews dates each verdict by its note, once that is written, and takes the head that the merge request had then.
func (c *client) Reviews(ctx context.Context, number int) ([]forge.PullReview, error) {
	reviews, _, err := c.verdicts(ctx, number)
	if err != nil || reviews == nil {
		return nil, err
	}
	if err := c.markBots(ctx, reviews); err != nil {
		return nil, err
	}
	notes, err := list[note](ctx, c, requestPath(number)+"/notes")
	if err != nil {
		return nil, err
	}
	versions, err := list[version](ctx, c, requestPath(number)+"/versions")
	if rest.Hidden(err) { // the verdicts stand all the same
		err = nil
	}
	for i := range reviews {
		review := &reviews[i]
		for _, n := range notes {
			if n.System && n.Author.ID == review.Author.ID && n.Body == verdictNotes[review.State] && n.ID > review.ID {
				review.ID, review.SubmittedAt = n.ID, n.CreatedAt.Time
			}
		}
		review.Commit = headAt(versions, review.SubmittedAt)
	}
	slices.SortStableFunc(reviews, func(a, b forge.PullReview) int { return a.SubmittedAt.Compare(b.SubmittedAt) })
	return reviews, err
}

// markBots asks about each approver, since a service account can have any name. Where GitLab will not say, the name decides.
func (c *client) markBots(ctx context.Context, reviews []forge.PullReview) error {
	for i, review := range reviews {
		if review.State != forge.Approved || review.Author.Bot {
			continue
		}
		account, _, err := c.api.Users.GetUser(int(review.Author.ID), gl.GetUsersOptions{}, gl.WithContext(ctx))
		if reply, answered := errors.AsType[*rest.Error](err); answered && (reply.Status == http.StatusNotFound || reply.Status == http.StatusForbidden) {
			continue
		} else if err != nil {
			return err
		}
		reviews[i].Author.Bot = account.Bot
	}
	return nil
}

// version is a state of a merge request's diff.
type version struct {
	ID        int64     `json:"id"`
	Head      string    `json:"head_commit_sha"`
	CreatedAt timestamp `json:"created_at"`
}

func headAt(versions []version, at time.Time) string {
	var latest version
	for _, v := range versions {
		if !v.CreatedAt.After(at) && v.ID > latest.ID {
			latest = v
		}
	}
	return latest.Head
}

// LastReviewed goes by time for a thread too, whose position moves on to later commits.
func (c *client) LastReviewed(ctx context.Context, before forge.Comment) (string, error) {
	notes, err := c.notes(ctx, before.Conversation)
	if err != nil {
		return "", err
	}
	notes = slices.DeleteFunc(notes, func(n note) bool {
		return !n.System || !slices.Contains(slices.Collect(maps.Values(verdictNotes)), n.Body)
	})
	discussions, err := list[discussion](ctx, c, requestPath(before.Pull)+"/discussions")
	for _, d := range discussions {
		if len(d.Notes) > 0 && d.Notes[0].Type == "DiffNote" {
			notes = append(notes, d.Notes[0].note)
		}
	}
	var last note
	for _, n := range notes {
		if n.Author.ID == before.Author.ID && n.ID < before.ID && n.ID > last.ID {
			last = n
		}
	}
	if err != nil || last.ID == 0 {
		return "", err
	}
	versions, err := list[version](ctx, c, requestPath(before.Pull)+"/versions")
	return headAt(versions, last.CreatedAt.Time), err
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
	if rest.Hidden(err) { // only paid tiers have it
		by := slicesx.Map(given.By, func(a approval) int64 { return a.User.ID })
		r.Approvals = []forge.ApprovalRule{{Required: given.Required, By: by}}
		return nil
	}
	for _, rule := range state.Rules {
		r.Approvals = append(r.Approvals, forge.ApprovalRule{Required: rule.Required, By: slicesx.Map(rule.By, func(u user) int64 { return u.ID })})
	}
	return err
}
