package store

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
)

const (
	// ServerVisitEvery is how often a server must note its state, to count as running.
	ServerVisitEvery = 10 * time.Second
	serverPresence   = 3*ServerVisitEvery + visitResolution/2
)

// NoteServer tells the other servers the state of this one.
func (s *Store) NoteServer(ctx context.Context, server summary.Server) error {
	return exec(ctx, s.db, `INSERT INTO server_visits (server, record, seen_at) VALUES ($1, $2, $3)
		ON CONFLICT (server) DO UPDATE SET record = $2, seen_at = $3`, s.server, encode(server), now())
}

// NoteServerLeft takes back NoteServer.
func (s *Store) NoteServerLeft(ctx context.Context) error {
	return exec(ctx, s.db, `DELETE FROM server_visits WHERE server = $1`, s.server)
}

// OtherServers lists the other servers that are running on the same database.
func (s *Store) OtherServers(ctx context.Context) ([]summary.Server, error) {
	return collect(ctx, s.db, record[summary.Server],
		`SELECT record FROM server_visits WHERE server <> $1 AND seen_at > $2 ORDER BY server`, s.server, millis(time.Now().Add(-serverPresence)))
}

// NoteWebhook remembers that a forge's delivery was taken.
func (s *Store) NoteWebhook(ctx context.Context, kind forge.Kind) error {
	return exec(ctx, s.db, `INSERT INTO webhook_visits (forge, seen_at) VALUES ($1, $2)
		ON CONFLICT (forge) DO UPDATE SET seen_at = $2 WHERE webhook_visits.seen_at < $3`, kind, now(), millis(time.Now().Add(-visitResolution)))
}

// LastWebhooks has the time of the last delivery from each forge that has sent any.
func (s *Store) LastWebhooks(ctx context.Context) (map[forge.Kind]time.Time, error) {
	type visit struct {
		forge forge.Kind
		at    time.Time
	}
	visits, err := collect(ctx, s.db, func(v *visit) []any { return []any{&v.forge, moment{&v.at}} }, `SELECT forge, seen_at FROM webhook_visits`)
	last := map[forge.Kind]time.Time{}
	for _, v := range visits {
		last[v.forge] = v.at
	}
	return last, err
}
