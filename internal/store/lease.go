package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"
)

// LeaseTime is how long the work of a server that died waits for another.
const LeaseTime = 20 * time.Second

func leaseEnd() int64 { return millis(time.Now().Add(LeaseTime)) }

// ErrLeaseLost means that someone else may be doing the work now.
var ErrLeaseLost = errors.New("the lease was lost")

// Lease is the right to change one repository, and the way to its rows. Each write checks that
// it still holds, except those that only add events or blobs. It is not safe for concurrent use.
type Lease struct {
	Repo Repo

	store  *Store
	holder string
	// records has each pull request's row as it is stored, so that only changes are written.
	records map[int]string
}

// TakeLease returns nil if no pass is owed, or another is under way. That one queues the next when it ends.
func (s *Store) TakeLease(ctx context.Context, repo int64) (*Lease, error) {
	holder := rand.Text()
	taken, err := collect(ctx, s.db, (*Repo).fields, `UPDATE repos SET lease_holder = $2, lease_server = $3, lease_until = $4, wanted = FALSE, queue_at = 0
		WHERE id = $1 AND lease_holder = '' AND wanted RETURNING `+repoColumns, repo, holder, s.server, leaseEnd())
	if taken == nil {
		return nil, err
	}
	return &Lease{Repo: taken[0], store: s, holder: holder}, nil
}

// Renew extends the lease to LeaseTime from now. It alone may be called beside the pass.
func (l *Lease) Renew(ctx context.Context) error { return l.renew(ctx, l.store.db) }

// renew locks the repository's row, so within a transaction nobody can take the lease before that ends.
func (l *Lease) renew(ctx context.Context, q querier) error {
	return stillHeld(changed(ctx, q, `UPDATE repos SET lease_until = $3 WHERE id = $1 AND lease_holder = $2`, l.Repo.Key, l.holder, leaseEnd()))
}

func stillHeld(held bool, err error) error {
	if err == nil && !held {
		return ErrLeaseLost
	}
	return err
}

// Outcome is how a pass ended, and what the queue makes of that.
type Outcome struct {
	// Err is nil for a success. After a failure, the next pass is due at RetryAt.
	Err     error
	RetryAt time.Time
	// Slow keeps a repository crowded out, if it is.
	Slow bool
	// PassAgain asks for another pass, even if nothing new has arrived.
	PassAgain bool
}

const (
	releaseLease = `UPDATE repos SET lease_holder = '', lease_until = 0, `
	ifHeld       = ` WHERE id = $1 AND lease_holder = $2`
)

// Release ends the lease, stores its pass's outcome, and queues the next pass if one is owed.
func (l *Lease) Release(ctx context.Context, outcome Outcome) error {
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		wanted, err := collect(ctx, tx, scalar[bool], releaseLease+`last_error = $3, failures = CASE WHEN $3 = '' THEN 0 ELSE failures + 1 END,
			crowded_out = crowded_out AND $4`+ifHeld+` RETURNING wanted`, l.Repo.Key, l.holder, errorText(outcome.Err), outcome.Slow)
		if len(wanted) == 0 {
			return err
		}
		if outcome.Err != nil {
			err = exec(ctx, tx, wakeBy, l.Repo.Key, millis(outcome.RetryAt))
		}
		if err != nil || !wanted[0] && !outcome.PassAgain {
			return err
		}
		return l.store.wake(ctx, tx, throttled, l.Repo.Key)
	})
}

// CrowdOut ends the lease with no failure, marks the repository as crowded out, and queues its pass again.
func (l *Lease) CrowdOut(ctx context.Context) error {
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		if released, err := changed(ctx, tx, releaseLease+`crowded_out = TRUE`+ifHeld, l.Repo.Key, l.holder); !released {
			return err
		}
		return l.store.wake(ctx, tx, atOnce, l.Repo.Key)
	})
}

// Check fails unless the lease holds, and will for half its time, in which a write to the forge can arrive.
func (l *Lease) Check(ctx context.Context) error {
	held, err := collect(ctx, l.store.db, scalar[int64], `SELECT lease_until FROM repos WHERE id = $1 AND lease_holder = $2`, l.Repo.Key, l.holder)
	// The clock is read last, since the process may have been paused while the answer was on its way.
	for err == nil && (held == nil || time.Until(time.UnixMilli(held[0])) < LeaseTime/2) {
		held = []int64{leaseEnd()}
		err = l.Renew(ctx)
	}
	return err
}

func (l *Lease) write(ctx context.Context, do func(*sql.Tx) error) error {
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		if err := l.renew(ctx, tx); err != nil {
			return err
		}
		return do(tx)
	})
}

func (l *Lease) exec(ctx context.Context, query string, args ...any) error {
	return l.write(ctx, func(tx *sql.Tx) error {
		return exec(ctx, tx, query, append([]any{l.Repo.Key}, args...)...)
	})
}

const wakeBy = `UPDATE repos SET wake_at = $2 WHERE id = $1 AND (wake_at = 0 OR wake_at > $2)`

// WakeBy asks for another pass no later than a time. Only the earliest is kept, so each pass asks again for what it still waits for.
func (l *Lease) WakeBy(ctx context.Context, at time.Time) error {
	return l.exec(ctx, wakeBy, millis(at))
}

// WakeAgain asks for another pass as soon as this one ends.
func (l *Lease) WakeAgain(ctx context.Context) error {
	return l.exec(ctx, `UPDATE repos SET wanted = TRUE WHERE id = $1`)
}

// SetSyncAt stores when waiting progress is to be pushed.
func (l *Lease) SetSyncAt(ctx context.Context, at time.Time) error {
	l.Repo.SyncAt = at
	return l.exec(ctx, `UPDATE repos SET sync_at = $2 WHERE id = $1`, millis(at))
}
