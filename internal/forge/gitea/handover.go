package gitea

import (
	"context"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func handOverState(issue *sdk.Issue, self forge.User) rest.HandOverState {
	return rest.HandOverStateOf(slicesx.Map(issue.Labels, labelName), slicesx.Map(issue.Assignees, userOf), self)
}

func (c *client) IssuesUpdatedSince(ctx context.Context, since time.Time) ([]forge.IssueChange, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return nil, err
	}
	found, err := pages(func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		return c.api(ctx).ListRepoIssues(c.owner, c.name,
			sdk.ListIssueOption{ListOptions: page, State: sdk.StateOpen, Type: sdk.IssueTypeIssue, Since: since.UTC().Truncate(time.Second)})
	}).All()
	return slicesx.Map(found, func(issue *sdk.Issue) forge.IssueChange {
		return forge.IssueChange{Number: int(issue.Index), UpdatedAt: issue.Updated, HandedOver: handOverState(issue, self).HandedOver()}
	}), err
}

func (c *client) HandOvers(ctx context.Context, number int) ([]forge.Comment, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return nil, err
	}
	issue, _, err := c.api(ctx).GetIssue(c.owner, c.name, int64(number))
	if err != nil || issue.PullRequest != nil || issue.State != sdk.StateOpen || !handOverState(issue, self).HandedOver() {
		return nil, err
	}
	timeline, err := c.timeline(ctx, number)
	var all []forge.Comment
	for _, entry := range timeline {
		given := forge.Comment{Conversation: forge.Conversation{Issue: number}, ID: entry.ID, Author: userOf(&entry.By), CreatedAt: entry.At}
		switch {
		case entry.Type == "label" && entry.Body == "1" && forge.IsHandOverLabel(entry.Label.Name):
			given.HandOver = forge.ByLabel
		case entry.Type == "assignees" && !entry.Unassigned && entry.Assignee.ID == self.ID:
			given.HandOver = forge.ByAssignment
		default:
			continue
		}
		all = append(all, given)
	}
	return handOverState(issue, self).HandOvers(all, self), err
}

// IssueEditedSince takes any later change for an edit: the API has one time for them all, and a comment would hide an edit before it.
func (c *client) IssueEditedSince(ctx context.Context, comment forge.Comment) (bool, error) {
	issue, _, err := c.api(ctx).GetIssue(c.owner, c.name, int64(comment.Issue))
	return err != nil || issue.Updated.After(comment.CreatedAt), err
}
