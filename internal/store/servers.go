package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
)

const (
	// ServerVisitEvery is how often a server must note how it stands, to count as running.
	ServerVisitEvery = 10 * time.Second
	serverPresence   = 3*ServerVisitEvery + visitGrain/2
)

// NoteServer tells the other servers how this one stands.
func (s *Store) NoteServer(ctx context.Context, server summary.Server) error {
	return exec(ctx, s.db, `INSERT INTO server_visits (server, record, seen_at) VALUES ($1, $2, $3)
		ON CONFLICT (server) DO UPDATE SET record = $2, seen_at = $3`, s.server, encode(server), now())
}

// NoteServerLeft takes back NoteServer.
func (s *Store) NoteServerLeft(ctx context.Context) error {
	return exec(ctx, s.db, `DELETE FROM server_visits WHERE server = $1`, s.server)
}

// OtherServers lists those that are running on the same database.
func (s *Store) OtherServers(ctx context.Context) ([]summary.Server, error) {
	return collect(ctx, s.db, record[summary.Server],
		`SELECT record FROM server_visits WHERE server <> $1 AND seen_at > $2 ORDER BY server`, s.server, millis(time.Now().Add(-serverPresence)))
}

// RetryFailing cuts short the waits of a forge's most active repositories whose last pass or sweep failed.
func (s *Store) RetryFailing(ctx context.Context, kind forge.Kind) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, retry := range []struct{ due, failed string }{{"wake_at", `last_error <> ''`}, {"sweep_at", `sweep_cursor LIKE '%"fault":%'`}} {
			if _, err := tx.ExecContext(ctx, `UPDATE repos SET `+retry.due+` = $2 WHERE id IN (SELECT id FROM repos WHERE forge = $1 AND `+retry.failed+`
				ORDER BY active_at DESC LIMIT $3`+s.dialect.skipLocked+`)`, kind, now(), sweptAtStart); err != nil {
				return err
			}
		}
		return nil
	})
}
