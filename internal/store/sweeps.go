package store

import (
	"context"
	"database/sql"
	"time"
)

// activeFor is how long a repository counts as active after an event.
const activeFor = time.Hour

// DueSweep has the sweep's number, so that one which was queued twice is made once.
type DueSweep struct{ Repo, Number int64 }

// QueueSweeps queues up to limit sweeps whose time has come. Each is due again after LeaseTime, unless a server is making it.
func (s *Store) QueueSweeps(ctx context.Context, limit int) error {
	if due, err := collect(ctx, s.db, scalar[int64], `SELECT id FROM repos WHERE sweep_at <= $1 LIMIT 1`, now()); len(due) == 0 {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		due, err := collect(ctx, tx, func(d *DueSweep) []any { return []any{&d.Repo, &d.Number} },
			`UPDATE repos SET sweep_at = $2 WHERE id IN (SELECT id FROM repos WHERE sweep_at <= $1 ORDER BY sweep_at LIMIT $3`+s.dialect.skipLocked+`)
			RETURNING id, sweeps`, now(), leaseEnd(), limit)
		if due == nil {
			return err
		}
		return s.Queue.AddSweeps(ctx, tx, due)
	})
}

// Sweep is a sweep that has begun. Once a later one has, it changes nothing.
type Sweep struct {
	Repo   Repo
	db     *sql.DB
	number int64
}

// BeginSweep returns nil if the sweep has begun before.
func (s *Store) BeginSweep(ctx context.Context, due DueSweep) (*Sweep, error) {
	begun, err := collect(ctx, s.db, (*Repo).fields, `UPDATE repos SET sweeps = sweeps + 1, sweep_at = $3 WHERE id = $1 AND sweeps = $2
		RETURNING `+repoColumns, due.Repo, due.Number, leaseEnd())
	if begun == nil {
		return nil, err
	}
	return &Sweep{begun[0], s.db, due.Number + 1}, nil
}

// Renew puts off the next sweep to LeaseTime from now.
func (w *Sweep) Renew(ctx context.Context) error {
	return stillHeld(changed(ctx, w.db, `UPDATE repos SET sweep_at = $3 WHERE id = $1 AND sweeps = $2`, w.Repo.Key, w.number, leaseEnd()))
}

// End stores how far it got, and when the next is due.
func (w *Sweep) End(ctx context.Context, cursor Cursor, next time.Time) error {
	return exec(ctx, w.db, `UPDATE repos SET sweep_cursor = $3, sweep_at = $4 WHERE id = $1 AND sweeps = $2`, w.Repo.Key, w.number, encode(cursor), millis(next))
}

// Peers counts the repositories that share a repository's rate limit and that,
// like it, are active or are not. It is one of them.
func (s *Store) Peers(ctx context.Context, repo Repo) (peers int, err error) {
	side := `active_at <= $3`
	if time.Since(repo.ActiveAt) < activeFor {
		side = `active_at > $3`
	}
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM repos WHERE forge = $1 AND installation = $2 AND `+side,
		repo.Forge, repo.Installation, millis(time.Now().Add(-activeFor))).Scan(&peers)
	return peers, err
}
