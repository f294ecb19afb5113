package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"
)

const (
	// LeaseTime is how long the work of a server that died waits for another.
	LeaseTime = 20 * time.Second
	// LongestBackoff is where the waits between a repository's passes stop growing.
	LongestBackoff = 5 * time.Minute
)

func leaseEnd() int64 { return millis(time.Now().Add(LeaseTime)) }

// ErrLeaseLost means that someone else may be doing the work now.
var ErrLeaseLost = errors.New("the lease was lost")

// ErrCrowdedOut ends a pass, and counts as no failure. The repository stays crowded out until it has a pass that is not slow.
var ErrCrowdedOut = errors.New("too many passes are slow, so this one starts again when there is room")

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

// Release ends the lease with its pass's outcome, and asks for the next pass: after retryIn if this one failed, and now if one is owed.
func (l *Lease) Release(ctx context.Context, outcome error, retryIn time.Duration, slow bool) error {
	const release, held = `UPDATE repos SET lease_holder = '', lease_until = 0, `, ` WHERE id = $1 AND lease_holder = $2`
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		if errors.Is(outcome, ErrCrowdedOut) {
			if released, err := changed(ctx, tx, release+`crowded_out = TRUE`+held, l.Repo.Key, l.holder); !released {
				return err
			}
			return l.store.wake(ctx, tx, atOnce, l.Repo.Key)
		}
		failure := ""
		if outcome != nil {
			failure = storable(outcome.Error())
		}
		wanted, err := collect(ctx, tx, scalar[bool], release+`last_error = $3, failures = CASE WHEN $3 = '' THEN 0 ELSE failures + 1 END,
			crowded_out = crowded_out AND $4`+held+` RETURNING wanted`, l.Repo.Key, l.holder, failure, slow)
		if len(wanted) == 0 {
			return err
		}
		if outcome != nil {
			_, err = tx.ExecContext(ctx, wakeBy, l.Repo.Key, millis(time.Now().Add(retryIn)))
		}
		// News that came during this pass may have been put off, as for a repository that still fails.
		recovered := outcome == nil && l.Repo.Failures >= FailingAfter
		if err != nil || !wanted[0] && !recovered {
			return err
		}
		return l.store.wake(ctx, tx, throttled, l.Repo.Key)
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

// WakeWithBackoff is WakeBy until a time has come. From then on, each wait is as long as that time is past, up to LongestBackoff.
func (l *Lease) WakeWithBackoff(ctx context.Context, at time.Time) error {
	if late := time.Since(at); late >= 0 {
		at = time.Now().Add(min(max(late, time.Second/2), LongestBackoff))
	}
	return l.WakeBy(ctx, at)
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
