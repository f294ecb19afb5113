package gitlab

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// issueState has the fields of an issue that tell whether it is handed over.
type issueState struct {
	IID       int       `json:"iid"`
	State     string    `json:"state"`
	Labels    []string  `json:"labels"`
	Assignees []user    `json:"assignees"`
	UpdatedAt timestamp `json:"updated_at"`
}

func (i issueState) handOverState(self forge.User) rest.HandOverState {
	return rest.HandOverStateOf(i.Labels, slicesx.Map(i.Assignees, user.neutral), self)
}

func (c *client) IssuesUpdatedSince(ctx context.Context, since time.Time) ([]forge.IssueChange, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return nil, err
	}
	since = since.Truncate(time.Second)
	found, err := pages(func(page gl.ListOptions) ([]issueState, *gl.Response, error) {
		return send[[]issueState](ctx, c, http.MethodGet, "issues",
			&gl.ListProjectIssuesOptions{ListOptions: page, State: new("opened"), OrderBy: new("updated_at"), Sort: new("desc")})
	}).While(func(i issueState) bool { return !i.UpdatedAt.Before(since) })
	return slicesx.Map(found, func(i issueState) forge.IssueChange {
		return forge.IssueChange{Number: i.IID, UpdatedAt: i.UpdatedAt.Time, HandedOver: i.handOverState(self).HandedOver()}
	}), err
}

func (c *client) HandOvers(ctx context.Context, number int) ([]forge.Comment, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return nil, err
	}
	issue, _, err := send[issueState](ctx, c, http.MethodGet, issuePath(number), nil)
	state := issue.handOverState(self)
	if err != nil || issue.State != "opened" || !state.HandedOver() {
		return nil, err
	}
	labellings, labelErr := c.labellings(ctx, number)
	assignments, err := c.assignments(ctx, number, self)
	if err := cmp.Or(labelErr, err); err != nil {
		return nil, err
	}
	return state.HandOvers(append(labellings, assignments...), self), nil
}

func (c *client) labellings(ctx context.Context, number int) (all []forge.Comment, err error) {
	type labelEvent struct {
		ID     int64     `json:"id"`
		Action string    `json:"action"`
		By     user      `json:"user"`
		At     timestamp `json:"created_at"`
		Label  struct {
			Name string `json:"name"`
		} `json:"label"`
	}
	events, err := list[labelEvent](ctx, c, issuePath(number)+"/resource_label_events")
	for _, e := range events {
		if e.Action == "add" && forge.IsHandOverLabel(e.Label.Name) {
			all = append(all, forge.Comment{Conversation: forge.Conversation{Issue: number}, Series: forge.EventSeries, ID: e.ID,
				Author: e.By.neutral(), CreatedAt: e.At.Time, HandOver: forge.ByLabel})
		}
	}
	return rest.Distinct(all, rest.CommentID), err
}

// assignments are told only by GitLab's own notes, as in "assigned to @a, @b, and @c and unassigned @d".
func (c *client) assignments(ctx context.Context, number int, self forge.User) (all []forge.Comment, err error) {
	notes, err := c.notes(ctx, forge.Conversation{Issue: number})
	for _, n := range notes {
		added, _, _ := strings.Cut(n.Body, "unassigned ")
		if n.System && strings.HasPrefix(added, "assigned to ") && slices.Contains(strings.Fields(strings.ReplaceAll(added, ",", " ")), "@"+self.Login) {
			all = append(all, forge.Comment{Conversation: forge.Conversation{Issue: number}, ID: n.ID,
				Author: n.Author.neutral(), CreatedAt: n.CreatedAt.Time, HandOver: forge.ByAssignment})
		}
	}
	return rest.Distinct(all, rest.CommentID), err
}

// editNote has the note on a ticked box too, which is all that GitLab writes for an edit that also ticks one.
var editNote = regexp.MustCompile(`^(<[^>]*>)*(changed (the description|title)|marked the (checklist item|task))`)

func (c *client) IssueEditedSince(ctx context.Context, comment forge.Comment) (bool, error) {
	notes, err := c.notes(ctx, comment.Conversation)
	return slices.ContainsFunc(notes, func(n note) bool {
		return n.System && editNote.MatchString(n.Body) && !n.CreatedAt.Before(comment.CreatedAt)
	}), err
}
