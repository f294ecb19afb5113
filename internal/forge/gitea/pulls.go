package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func deref[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }

func labelName(l *sdk.Label) string { return l.Name }

func pullOf(p *sdk.PullRequest) forge.Pull {
	base, head := deref(p.Base), deref(p.Head)
	out := forge.Pull{
		Number: int(p.Index), Link: fmt.Sprintf("#%d", p.Index), Title: p.Title, Body: p.Body, URL: p.HTMLURL, Author: userOf(p.Poster),
		State: forge.Closed, Draft: p.Draft, Labels: slicesx.Map(p.Labels, labelName),
		// Once a branch is deleted, only the label still has its name.
		Base: base.Name, Branch: head.Name, Head: head.Sha, HeadRef: fmt.Sprintf("refs/pull/%d/head", p.Index),
		// One that was pushed to refs/for/BASE has no branch that the bot could move.
		Fork:      head.RepoID != base.RepoID || head.Name == "",
		CreatedAt: deref(p.Created), UpdatedAt: deref(p.Updated),
	}
	if p.HasMerged {
		out.State, out.Landed, out.MergedAt = forge.Merged, deref(p.MergedCommitID), deref(p.Merged)
	} else if p.State == sdk.StateOpen {
		out.State = forge.Open
	}
	return out
}

func (c *client) Pull(ctx context.Context, number int) (forge.Pull, error) {
	return rest.RetryNotFound(ctx, func() (forge.Pull, error) {
		found, _, err := c.api(ctx).GetPullRequest(c.owner, c.name, int64(number))
		if err != nil {
			return forge.Pull{}, err
		}
		return pullOf(found), rest.SameRepo(c.repo, deref(found.Base).RepoID)
	})
}

func (c *client) pulls(ctx context.Context, state sdk.StateType, order string) rest.Pages[forge.Pull] {
	return pages(func(page sdk.ListOptions) ([]forge.Pull, *sdk.Response, error) {
		found, resp, err := c.api(ctx).ListRepoPullRequests(c.owner, c.name, sdk.ListPullRequestsOptions{ListOptions: page, State: state, Sort: order})
		if slices.Contains(found, nil) {
			return nil, nil, errors.New("a pull request is missing from the list; the log of Gitea says why")
		}
		if len(found) > 0 {
			err = cmp.Or(err, rest.SameRepo(c.repo, deref(found[0].Base).RepoID))
		}
		return slicesx.Map(found, pullOf), resp, err
	})
}

func (c *client) OpenPulls(ctx context.Context) ([]forge.Pull, error) {
	return c.pulls(ctx, sdk.StateOpen, "oldest").AllByID(rest.PullNumber)
}

// PullsFrom reads them all: Gitea has no filter for the head alone.
func (c *client) PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error) {
	pulls, err := c.pulls(ctx, sdk.StateAll, "oldest").All()
	return rest.FromBranch(pulls, branch), err
}

func (c *client) PullsUpdatedSince(ctx context.Context, since time.Time) ([]forge.Pull, error) {
	return rest.UpdatedSince(c.pulls(ctx, sdk.StateAll, "recentupdate"), since)
}

func (c *client) reviews(ctx context.Context, number int) ([]*sdk.PullReview, error) {
	return pages(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return c.api(ctx).ListPullReviews(c.owner, c.name, int64(number), sdk.ListPullReviewsOptions{ListOptions: page})
	}).All()
}

func (c *client) Retarget(ctx context.Context, number int, base string) error {
	after, _, err := c.api(ctx).EditPullRequest(c.owner, c.name, int64(number), sdk.EditPullRequestOption{Base: base})
	if err != nil {
		return err
	}
	return rest.Applied(pullOf(after), deref(after.Base).Name == base)
}

func (c *client) Reopen(ctx context.Context, number int) error {
	_, _, err := c.api(ctx).EditPullRequest(c.owner, c.name, int64(number), sdk.EditPullRequestOption{State: new(sdk.StateOpen)})
	return err
}
