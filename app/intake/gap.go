package intake

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

// deliveryTime is how long after a hand-over a webhook has surely told of it.
const deliveryTime = 5 * time.Second

// storeHandOvers stores the hand-overs among the events first, and notes whether the last that is new to the sweep was known already.
// If not, the webhook seems to lack their events. It returns the other events.
func (s *Sweeper) storeHandOvers(ctx context.Context, repo forge.Repo, cursor *store.Cursor, events []store.Event) (others []store.Event, found bool, err error) {
	seen := cursor.HandedOver
	for _, event := range events {
		if event.Comment.HandOver == "" || !event.Comment.CreatedAt.After(seen) {
			others = append(others, event)
			continue
		}
		unannounced, err := s.Store.AddEvents(ctx, repo, event)
		if err != nil {
			return nil, false, err
		}
		at := event.Comment.CreatedAt
		found, cursor.HandedOver = found || unannounced, latest(cursor.HandedOver, at)
		switch {
		case !unannounced:
			cursor.Gap.Unsure = false
		case at.After(s.ListeningSince) && time.Since(at) > deliveryTime:
			cursor.Gap.Unsure = true
		}
	}
	return others, found, nil
}

// noteGap asks about the webhook at a repository's first sweep, and then for as long as it lacks events or seems to.
// If the forge does not answer, the last answer stands.
func (s *Sweeper) noteGap(ctx context.Context, repo store.Repo, cursor *store.Cursor) {
	if s.OnlySource {
		cursor.Gap = forge.EventGap{}
		return
	}
	if repo.Cursor.Gap.Unsure && cursor.Gap.Unsure || cursor.Gap == (forge.EventGap{}) && !repo.Cursor.CountsFrom.IsZero() {
		return // the bot may not look, or there is no reason to
	}
	gap, err := s.Forge.MissingEvents(ctx, repo.Repo)
	switch {
	case err != nil:
		cursor.Gap = repo.Cursor.Gap
	case gap.Unsure && !cursor.Gap.Unsure:
		cursor.Gap = forge.EventGap{}
	default:
		cursor.Gap = gap
	}
}
