package gitea

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// drafts has the default WORK_IN_PROGRESS_PREFIXES.
var drafts = rest.DraftPrefix{Written: "WIP: ", Known: regexp.MustCompile(`(?i)^((WIP:|\[WIP\])\s*)+`)}

func (c *client) OpenPull(ctx context.Context, n forge.NewPull) (forge.Pull, error) {
	opened, _, err := c.api(ctx).CreatePullRequest(c.owner, c.name,
		sdk.CreatePullRequestOption{Head: n.Branch, Base: n.Base, Title: drafts.Title(rest.Title(n.Title), n.Draft), Body: n.Body})
	switch {
	case rest.Answered(err, http.StatusConflict, "already exists"):
		return forge.Pull{}, rest.Reclassify(err, forge.ErrPullExists, "")
	case rest.Answered(err, http.StatusNotFound, ""):
		return forge.Pull{}, rest.Reclassify(err, forge.ErrRejected, "a branch does not exist, or the repository has pull requests turned off")
	case err != nil:
		return forge.Pull{}, err
	}
	return pullOf(opened), nil
}

func (c *client) SetTitle(ctx context.Context, pull forge.Pull, title string) error {
	_, _, err := c.api(ctx).EditPullRequest(c.owner, c.name, int64(pull.Number), sdk.EditPullRequestOption{Title: drafts.Title(rest.Title(title), pull.Draft)})
	return err
}

func (c *client) SetBody(ctx context.Context, number int, body string) error {
	_, _, err := c.api(ctx).EditPullRequest(c.owner, c.name, int64(number), sdk.EditPullRequestOption{Body: &body})
	return err
}

func (c *client) SetDraft(ctx context.Context, number int, draft bool) error {
	pull, err := c.Pull(ctx, number)
	if err != nil || pull.Draft == draft {
		return err
	}
	after, _, err := c.api(ctx).EditPullRequest(c.owner, c.name, int64(number), sdk.EditPullRequestOption{Title: drafts.Title(pull.Title, draft)})
	if err == nil && after.Draft != draft {
		return fmt.Errorf("this Gitea marks drafts by other prefixes than WIP; change the title of %s yourself: %w", pull.Link, forge.ErrRejected)
	}
	return err
}

func (c *client) Issue(ctx context.Context, number int) (forge.Issue, error) {
	found, _, err := c.api(ctx).GetIssue(c.owner, c.name, int64(number))
	if err != nil {
		return forge.Issue{}, err
	}
	if found.PullRequest != nil {
		return forge.Issue{}, fmt.Errorf("#%d is a pull request, not an issue: %w", number, forge.ErrNotFound)
	}
	return forge.Issue{Number: number, Title: found.Title, Body: found.Body, URL: found.HTMLURL, Author: userOf(found.Poster), Open: found.State == sdk.StateOpen}, nil
}

// AddLabel makes none: it takes one of the repository's, or else of its organisation's.
func (c *client) AddLabel(ctx context.Context, number int, name string) error {
	labels, err := pages(func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		return c.api(ctx).ListRepoLabels(c.owner, c.name, sdk.ListLabelsOptions{ListOptions: page})
	}).All()
	named := func(label *sdk.Label) bool { return strings.EqualFold(label.Name, name) }
	if err == nil && !slices.ContainsFunc(labels, named) {
		labels, err = pages(func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
			return c.api(ctx).ListOrgLabels(c.owner, sdk.ListOrgLabelsOptions{ListOptions: page})
		}).All()
	}
	i := slices.IndexFunc(labels, named)
	if err != nil && !rest.Hidden(err) {
		return err
	} else if i < 0 {
		return fmt.Errorf("the repository has no such label: %w", forge.ErrNotFound)
	}
	after, _, err := c.api(ctx).AddIssueLabels(c.owner, c.name, int64(number), sdk.IssueLabelsOption{Labels: []int64{labels[i].ID}})
	return rest.Added(err, name, slicesx.Map(after, labelName))
}

func loginOf(u *sdk.User) string { return userOf(u).Login }

// Assign names the others too, since Gitea replaces the whole list.
func (c *client) Assign(ctx context.Context, number int, login string) error {
	before, _, err := c.api(ctx).GetPullRequest(c.owner, c.name, int64(number))
	if err != nil {
		return err
	}
	logins := slicesx.Map(before.Assignees, loginOf)
	if slices.Contains(logins, login) {
		return nil
	}
	after, _, err := c.api(ctx).EditPullRequest(c.owner, c.name, int64(number), sdk.EditPullRequestOption{Assignees: append(logins, login)})
	if err != nil {
		return err
	}
	return rest.Added(nil, login, slicesx.Map(after.Assignees, loginOf))
}

func (c *client) RequestReview(ctx context.Context, number int, reviewer string) error {
	request := sdk.PullReviewRequestOptions{Reviewers: []string{reviewer}}
	if _, team, isTeam := strings.Cut(reviewer, "/"); isTeam {
		request = sdk.PullReviewRequestOptions{TeamReviewers: []string{team}}
	}
	_, err := c.api(ctx).CreateReviewRequests(c.owner, c.name, int64(number), request)
	return err
}

func (c *client) TemplatePlaces() (places []string) {
	for _, dir := range []string{"", ".forgejo/", ".gitea/", ".github/", "docs/"} {
		places = append(places, dir+"pull_request_template.md")
	}
	return places
}

func (c *client) RequestReviewAgain(ctx context.Context, number int, login string) error {
	return c.RequestReview(ctx, number, login)
}
