package store

import (
	"context"
	"database/sql"
	"time"
)

const maxSessions = 1000

// OpenSession lets a browser in until a time. The oldest sessions make room for it.
func (s *Store) OpenSession(ctx context.Context, digest string, until time.Time) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		err := exec(ctx, tx, `DELETE FROM sessions WHERE digest NOT IN (
			SELECT digest FROM sessions WHERE expires_at > $1 ORDER BY expires_at DESC LIMIT $2)`, now(), maxSessions-1)
		if err == nil {
			err = exec(ctx, tx, `INSERT INTO sessions (digest, expires_at) VALUES ($1, $2)`, digest, millis(until))
		}
		return err
	})
}

// HasSession reports whether a session is open.
func (s *Store) HasSession(ctx context.Context, digest string) (bool, error) {
	return exists(ctx, s.db, `SELECT 1 FROM sessions WHERE digest = $1 AND expires_at > $2`, digest, now())
}

// CloseSession signs a browser out.
func (s *Store) CloseSession(ctx context.Context, digest string) error {
	return exec(ctx, s.db, `DELETE FROM sessions WHERE digest = $1`, digest)
}
