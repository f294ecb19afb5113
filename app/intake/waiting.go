package intake

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/store"
)

// CommandWaits reports whether a command that came after a landing's order, in a
// conversation that concerns it, has yet to be carried out. It asks the forge as well, for
// a merge cannot be taken back, and must not wait for the sweep to find a cancel.
func CommandWaits(ctx context.Context, lease *store.Lease, client commentLister, l *land.Landing) (bool, error) {
	counts := func(c *forge.Comment) bool { return c != nil && l.Order.Before(*c) && l.Concerns(c.Conversation) }
	since := latest(l.Order.CreatedAt, lease.Repo.Cursor.Comments.Add(-overlap))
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
	// A cancel may also be in a review: where the order was given, of the next step, or of any that its watch covers.
	places := []forge.Conversation{l.Order.Conversation}
	for _, pull := range slicesx.Union([]int{l.Next().Number}, l.Related) {
		if pull != l.Order.Pull {
			places = append(places, forge.Conversation{Pull: pull})
		}
	}
	if err := StoreActivity(ctx, lease, client, places...); err != nil {
		return false, err
	}
	events, err := lease.Events(ctx)
	return slices.ContainsFunc(events, func(e store.Event) bool { return counts(e.Comment) || e.Activity != nil && l.Concerns(*e.Activity) }), err
}
