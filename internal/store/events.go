package store

import (
	"context"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// CommandKeyPrefix starts the keys of commands. They are kept for good, so that none ever runs twice.
const CommandKeyPrefix = "comment:"

// handledAtOnce bounds how long a repository's backlog keeps webhooks and other passes waiting.
const handledAtOnce = 100

// Event is a hint under a key that each repetition of it shares.
type Event struct {
	forge.Event
	Key string
	// MissedAt is since when the forge has not found it or what it needs, or zero.
	MissedAt time.Time
}

// AddEvents stores events that a pass has come across. The next pass handles the new ones.
func (l *Lease) AddEvents(ctx context.Context, events ...Event) error {
	if len(events) == 0 {
		return nil
	}
	_, err := l.store.AddEvents(ctx, l.Repo.Repo, events...)
	return err
}

// Events lists the events that are not handled yet, oldest first.
func (l *Lease) Events(ctx context.Context) ([]Event, error) {
	return collect(ctx, l.store.db, func(e *Event) []any { return []any{&e.Key, decoded(&e.Event), moment{&e.MissedAt}} },
		`SELECT key, payload, missed_at FROM events WHERE repo_id = $1 AND payload IS NOT NULL ORDER BY id`, l.Repo.Key)
}

// SetMissedAt stores an event's MissedAt.
func (l *Lease) SetMissedAt(ctx context.Context, event Event, at time.Time) error {
	return l.exec(ctx, `UPDATE events SET missed_at = $3 WHERE repo_id = $1 AND key = $2`, event.Key, millis(at))
}

// DropEvent forgets an event, so that it counts as new if it comes again.
func (l *Lease) DropEvent(ctx context.Context, event Event) error {
	return l.exec(ctx, `DELETE FROM events WHERE repo_id = $1 AND key = $2`, event.Key)
}

// Handled marks events as dealt with.
func (l *Lease) Handled(ctx context.Context, events ...Event) error {
	for some := range slices.Chunk(events, handledAtOnce) {
		keys := slicesx.Map(some, func(event Event) string { return event.Key })
		if err := l.exec(ctx, `UPDATE events SET payload = NULL WHERE repo_id = $1 AND key`+l.store.dialect.inList("TEXT"), encode(keys)); err != nil {
			return err
		}
	}
	return nil
}

// Idle reports whether no event, pass, first sweep or run is left to finish.
func (s *Store) Idle(ctx context.Context) (idle bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT NOT EXISTS (SELECT 1 FROM repos WHERE wanted OR lease_holder <> '' OR last_error <> '' OR sweep_cursor = '{}')
		AND NOT EXISTS (SELECT 1 FROM deferred_wakes) AND NOT EXISTS (SELECT 1 FROM runs WHERE NOT idle)`).Scan(&idle)
	return idle, err
}
