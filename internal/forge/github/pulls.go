package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// pull is a pull request in a reply or a webhook. go-github's type lacks stack.
type pull struct {
	Number int      `json:"number"`
	NodeID string   `json:"node_id"`
	Title  string   `json:"title"`
	Body   string   `json:"body"`
	URL    string   `json:"html_url"`
	User   *gh.User `json:"user"`
	State  string   `json:"state"`
	Draft  bool     `json:"draft"`
	Labels []struct {
		Name string `json:"name"`
	} `json:"labels"`
	Base        pullEnd   `json:"base"`
	Head        pullEnd   `json:"head"`
	MergeCommit string    `json:"merge_commit_sha"`
	Stack       *struct{} `json:"stack"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	MergedAt    time.Time `json:"merged_at"`
}

type pullEnd struct {
	Ref  string `json:"ref"`
	SHA  string `json:"sha"`
	Repo struct {
		ID int64 `json:"id"` // zero once a fork is deleted
	} `json:"repo"`
}

func (p pull) neutral() forge.Pull {
	out := forge.Pull{
		Number: p.Number, Link: fmt.Sprintf("#%d", p.Number), Title: p.Title, Body: p.Body, URL: p.URL,
		Author: userOf(p.User), State: forge.Closed, Draft: p.Draft,
		Base: p.Base.Ref, Branch: p.Head.Ref, Fork: p.Head.Repo.ID != p.Base.Repo.ID,
		Head: p.Head.SHA, HeadRef: fmt.Sprintf("refs/pull/%d/head", p.Number), NativeStack: p.Stack != nil,
		CreatedAt: p.CreatedAt, UpdatedAt: p.UpdatedAt, MergedAt: p.MergedAt,
	}
	for _, label := range p.Labels {
		out.Labels = append(out.Labels, label.Name)
	}
	if !p.MergedAt.IsZero() {
		// Before the merge, this is the commit of a trial.
		out.State, out.Landed = forge.Merged, p.MergeCommit
	} else if p.State == "open" {
		out.State = forge.Open
	}
	return out
}

func (c *client) Pull(ctx context.Context, number int) (forge.Pull, error) {
	found, err := rest.RetryNotFound(ctx, func() (pull, error) { return get[pull](ctx, c, "pulls/"+strconv.Itoa(number)) })
	if err == nil {
		err = rest.SameRepo(c.repo, found.Base.Repo.ID)
	}
	if err != nil {
		return forge.Pull{}, err
	}
	return found.neutral(), nil
}

func (c *client) pulls(ctx context.Context, query url.Values) rest.Pages[forge.Pull] {
	return pages(func(page gh.ListOptions) ([]forge.Pull, *gh.Response, error) {
		found, resp, err := send[[]pull](ctx, c, http.MethodGet, withPage("pulls?"+query.Encode(), page), nil)
		if err != nil {
			return nil, nil, err
		}
		pulls := make([]forge.Pull, len(found))
		for i, p := range found {
			if err := rest.SameRepo(c.repo, p.Base.Repo.ID); err != nil {
				return nil, nil, err
			}
			pulls[i] = p.neutral()
		}
		return pulls, resp, nil
	})
}

func (c *client) OpenPulls(ctx context.Context) ([]forge.Pull, error) {
	return c.pulls(ctx, url.Values{"state": {"open"}, "sort": {"created"}, "direction": {"asc"}}).AllByID(rest.PullNumber)
}

func (c *client) PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error) {
	pulls, err := c.pulls(ctx, url.Values{"state": {"all"}, "head": {c.owner + ":" + branch}}).All()
	return rest.FromBranch(pulls, branch), err
}

func (c *client) PullsUpdatedSince(ctx context.Context, since time.Time) ([]forge.Pull, error) {
	return rest.UpdatedSince(c.pulls(ctx, url.Values{"state": {"all"}, "sort": {"updated"}, "direction": {"desc"}}), since)
}

// ClosedWithBase looks for GitHub's trace: base_ref_deleted and, about a second
// later, closed, both in the name of whoever deleted the branch.
func (c *client) ClosedWithBase(ctx context.Context, number int) (bool, error) {
	events, err := c.issueEvents(ctx, number)
	var deletion *gh.IssueEvent
	closed := false
	for _, event := range events {
		switch event.GetEvent() {
		case "base_ref_deleted":
			deletion = event
		case "closed":
			closed = deletion != nil && deletion.GetActor().GetID() == event.GetActor().GetID() &&
				event.GetCreatedAt().Sub(deletion.GetCreatedAt().Time) <= time.Minute
			deletion = nil
		case "reopened", "merged", "base_ref_changed", "automatic_base_change_succeeded":
			deletion, closed = nil, false
		}
	}
	return closed, err
}

func (c *client) Retarget(ctx context.Context, number int, base string) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.name, number, &gh.PullRequest{Base: &gh.PullRequestBranch{Ref: &base}})
	return err
}

func (c *client) Reopen(ctx context.Context, number int) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.name, number, &gh.PullRequest{State: new("open")})
	return err
}
