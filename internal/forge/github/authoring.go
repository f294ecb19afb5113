package github

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func (c *client) OpenPull(ctx context.Context, n forge.NewPull) (forge.Pull, error) {
	opened, _, err := send[pull](ctx, c, http.MethodPost, "pulls",
		&gh.NewPullRequest{Head: &n.Branch, Base: &n.Base, Title: new(rest.Title(n.Title)), Body: &n.Body, Draft: &n.Draft})
	switch {
	case rest.Answered(err, http.StatusUnprocessableEntity, "already exists"):
		return forge.Pull{}, rest.Reclassify(err, forge.ErrPullExists, "")
	case n.Draft && rest.Answered(err, http.StatusUnprocessableEntity, "draft pull requests are not supported"):
		n.Draft = false // the owner's plan has none
		return c.OpenPull(ctx, n)
	case err != nil:
		return forge.Pull{}, err
	}
	return opened.neutral(), nil
}

func (c *client) SetTitle(ctx context.Context, pull forge.Pull, title string) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.name, pull.Number, &gh.PullRequest{Title: new(rest.Title(title))})
	return err
}

func (c *client) SetBody(ctx context.Context, number int, body string) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.name, number, &gh.PullRequest{Body: &body})
	return err
}

const (
	markDraft = `mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }`
	markReady = `mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
)

func (c *client) SetDraft(ctx context.Context, number int, draft bool) error {
	found, err := get[pull](ctx, c, "pulls/"+strconv.Itoa(number))
	if err != nil || found.Draft == draft {
		return err
	}
	if draft {
		return c.mutate(ctx, markDraft, variables{ID: found.NodeID})
	}
	return c.mutate(ctx, markReady, variables{ID: found.NodeID})
}

func (c *client) Issue(ctx context.Context, number int) (forge.Issue, error) {
	found, _, err := c.api.Issues.Get(ctx, c.owner, c.name, number)
	if err != nil {
		return forge.Issue{}, err
	}
	if found.IsPullRequest() {
		return forge.Issue{}, fmt.Errorf("#%d is a pull request, not an issue: %w", number, forge.ErrNotFound)
	}
	return forge.Issue{
		Number: number, Title: found.GetTitle(), Body: found.GetBody(), URL: found.GetHTMLURL(),
		Author: userOf(found.User), Open: found.GetState() == "open",
	}, nil
}

func (c *client) AddLabel(ctx context.Context, number int, label string) error {
	after, _, err := send[[]*gh.Label](ctx, c, http.MethodPost, fmt.Sprintf("issues/%d/labels", number), map[string][]string{"labels": {label}})
	return rest.Added(err, label, slicesx.Map(after, (*gh.Label).GetName))
}

func (c *client) Assign(ctx context.Context, number int, login string) error {
	after, _, err := c.api.Issues.AddAssignees(ctx, c.owner, c.name, number, []string{login})
	if err != nil {
		return err
	}
	return rest.Added(nil, login, slicesx.Map(after.Assignees, (*gh.User).GetLogin))
}

func (c *client) RequestReview(ctx context.Context, number int, reviewer string) error {
	request := gh.ReviewersRequest{Reviewers: []string{reviewer}}
	if _, team, isTeam := strings.Cut(reviewer, "/"); isTeam {
		request = gh.ReviewersRequest{TeamReviewers: []string{team}}
	}
	after, _, err := c.api.PullRequests.RequestReviewers(ctx, c.owner, c.name, number, request)
	if err != nil || request.Reviewers == nil {
		return err
	}
	return rest.Added(nil, reviewer, slicesx.Map(after.RequestedReviewers, (*gh.User).GetLogin))
}

func (c *client) TemplatePlaces() (places []string) {
	for _, name := range []string{"pull_request_template.md", "pull_request_template.txt", "pull_request_template/*.md"} {
		places = append(places, ".github/"+name, name, "docs/"+name)
	}
	return places
}

func (c *client) RequestReviewAgain(ctx context.Context, number int, login string) error {
	return c.RequestReview(ctx, number, login)
}
