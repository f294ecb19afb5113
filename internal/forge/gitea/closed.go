package gitea

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
)

// closingLag is how long after a branch's deletion its pull requests may be closed.
const closingLag = time.Minute

// ClosedWithBase can be so on Forgejo, and on Gitea with RETARGET_CHILDREN_ON_MERGE off.
// Gitea notes the base's deletion just before it closes the pull request, and Forgejo does not.
func (c *client) ClosedWithBase(ctx context.Context, number int) (bool, error) {
	pull, err := c.Pull(ctx, number)
	if err != nil || pull.State != forge.Closed {
		return false, err
	}
	timeline, err := c.timeline(ctx, number)
	if err != nil {
		return false, err
	}
	for i, entry := range slices.Backward(timeline) {
		switch {
		case entry.Type != "close":
		case i > 0 && timeline[i-1].Type == "delete_branch" && timeline[i-1].Branch == pull.Base:
			return true, nil
		default:
			return c.followsDeletion(ctx, pull, entry)
		}
	}
	return false, nil
}

// activity is an entry of a repository's feed.
type activity struct {
	ID      int64     `json:"id"`
	Kind    string    `json:"op_type"`
	By      int64     `json:"act_user_id"`
	Ref     string    `json:"ref_name"`
	Content string    `json:"content"`
	At      time.Time `json:"created"`
}

// followsDeletion reports whether the feed has the deletion of the base just before a closing, and in the same person's name.
// Their ids give the order, since times are whole seconds.
func (c *client) followsDeletion(ctx context.Context, pull forge.Pull, closing timelineEntry) (bool, error) {
	feed, err := pages(func(page sdk.ListOptions) ([]activity, *sdk.Response, error) {
		return get[[]activity](ctx, c, fmt.Sprintf("activities/feeds?page=%d&limit=%d", page.Page, page.PageSize))
	}).While(func(a activity) bool { return a.At.After(closing.At.Add(-closingLag)) })
	if errors.Is(err, forge.ErrNotFound) {
		return false, nil
	}
	var deletion, closed int64
	for _, a := range feed {
		switch {
		case a.By != closing.By.ID:
		case a.Kind == "delete_branch" && strings.TrimPrefix(a.Ref, "refs/heads/") == pull.Base && !a.At.After(closing.At):
			deletion = max(deletion, a.ID)
		case a.Kind == "close_pull_request" && isAbout(a, pull.Number) && !a.At.Before(closing.At):
			closed = max(closed, a.ID)
		}
	}
	return deletion != 0 && (closed == 0 || deletion < closed), err // the closing's own entry may be yet to come
}

// isAbout reads content that is "NUMBER|TEXT", or in later versions of Forgejo the same as a list in JSON.
func isAbout(a activity, number int) bool {
	return strings.HasPrefix(a.Content, fmt.Sprint(number, "|")) || strings.HasPrefix(a.Content, fmt.Sprintf(`["%d"`, number))
}
