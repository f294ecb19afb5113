package github

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func handOverState(issue *gh.Issue, self forge.User) rest.HandOverState {
	return rest.HandOverStateOf(slicesx.Map(issue.Labels, (*gh.Label).GetName), slicesx.Map(issue.Assignees, userOf), self)
}

// IssuesUpdatedSince reads from the newest back, as CommentsSince does.
func (c *client) IssuesUpdatedSince(ctx context.Context, since time.Time) ([]forge.IssueChange, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return nil, err
	}
	since = since.Truncate(time.Second)
	found, err := pages(func(page gh.ListOptions) ([]*gh.Issue, *gh.Response, error) {
		return c.api.Issues.ListByRepo(ctx, c.owner, c.name, &gh.IssueListByRepoOptions{ListOptions: page, State: "open", Sort: "updated", Direction: "desc"})
	}).While(func(issue *gh.Issue) bool { return !issue.GetUpdatedAt().Before(since) })
	return slicesx.Map(slices.DeleteFunc(found, (*gh.Issue).IsPullRequest), func(issue *gh.Issue) forge.IssueChange {
		return forge.IssueChange{Number: issue.GetNumber(), UpdatedAt: issue.GetUpdatedAt().Time, HandedOver: handOverState(issue, self).HandedOver()}
	}), err
}

func (c *client) issueEvents(ctx context.Context, number int) ([]*gh.IssueEvent, error) {
	return pages(func(page gh.ListOptions) ([]*gh.IssueEvent, *gh.Response, error) {
		return c.api.Issues.ListIssueEvents(ctx, c.owner, c.name, number, &page)
	}).All()
}

func (c *client) HandOvers(ctx context.Context, number int) ([]forge.Comment, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return nil, err
	}
	issue, _, err := c.api.Issues.Get(ctx, c.owner, c.name, number)
	if err != nil || issue.IsPullRequest() || issue.GetState() != "open" || !handOverState(issue, self).HandedOver() {
		return nil, err
	}
	events, err := c.issueEvents(ctx, number)
	var all []forge.Comment
	for _, e := range rest.Distinct(events, (*gh.IssueEvent).GetID) {
		given := forge.Comment{Conversation: forge.Conversation{Issue: number}, Series: forge.EventSeries, ID: e.GetID(), CreatedAt: e.GetCreatedAt().Time}
		switch {
		case e.GetEvent() == "labeled" && forge.IsHandOverLabel(e.GetLabel().GetName()):
			given.HandOver, given.Author = forge.ByLabel, userOf(e.Actor)
		case e.GetEvent() == "assigned" && e.GetAssignee().GetID() == self.ID:
			given.HandOver, given.Author = forge.ByAssignment, userOf(cmp.Or(e.Assigner, e.Actor)) // the actor can be the assignee
		default:
			continue
		}
		all = append(all, given)
	}
	return handOverState(issue, self).HandOvers(all, self), err
}

// IssueEditedSince counts an edit in the same second, since it may have come after.
func (c *client) IssueEditedSince(ctx context.Context, comment forge.Comment) (bool, error) {
	issue, _, err := c.api.Issues.Get(ctx, c.owner, c.name, comment.Issue)
	if err != nil {
		return true, err
	}
	at, err := c.lastEdit(ctx, issue.GetNodeID())
	if errors.Is(err, forge.ErrCannotTell) {
		return issue.GetUpdatedAt().After(comment.CreatedAt), nil
	}
	if err != nil || !at.Before(comment.CreatedAt) {
		return true, err
	}
	events, err := c.issueEvents(ctx, comment.Issue)
	return slices.ContainsFunc(events, func(e *gh.IssueEvent) bool {
		return e.GetEvent() == "renamed" && !e.GetCreatedAt().Before(comment.CreatedAt)
	}), err
}
