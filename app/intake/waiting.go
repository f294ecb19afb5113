package intake

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

// CommandWaits reports whether a command that came after a comment, in a
// conversation that matters, has yet to be carried out. It asks the forge as well, for
// a step that cannot be taken back must not wait for the sweep to find a cancel.
func CommandWaits(ctx context.Context, lease *store.Lease, client CommentLister, after forge.Comment, matters func(forge.Conversation) bool) (bool, error) {
	counts := func(c *forge.Comment) bool { return c != nil && after.Before(*c) && matters(c.Conversation) }
	since := latest(after.CreatedAt, lease.Repo.Cursor.Comments.Add(-overlap))
	comments, err := client.CommentsSince(ctx, since)
	if err != nil {
		return false, err
	}
	comments = slices.DeleteFunc(comments, func(c forge.Comment) bool { return !counts(&c) })
	self, err := client.Self(ctx)
	if err != nil {
		return false, err
	}
	if err := lease.AddEvents(ctx, commands(lease.Repo.Repo, self.Login, comments...)...); err != nil {
		return false, err
	}
	if err := StoreActivity(ctx, lease, client, after.Conversation); err != nil {
		return false, err
	}
	events, err := lease.Events(ctx)
	return slices.ContainsFunc(events, func(e store.Event) bool { return counts(e.Comment) || e.Activity != nil && matters(*e.Activity) }), err
}
