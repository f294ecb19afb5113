package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/pause"
)

const (
	// leaseTime is how long the work of a server that died waits for another.
	leaseTime    = 20 * time.Second
	renewEvery   = leaseTime / 4
	firstRetry   = 250 * time.Millisecond
	longestRetry = 5 * time.Minute
)

func leaseEnd() int64 { return millis(time.Now().Add(leaseTime)) }

// ErrLeaseLost means that someone else may be doing the work now.
var ErrLeaseLost = errors.New("the lease was lost")

// Lease is the right to change one repository, and the way to its rows. Each write checks that
// it still holds, except those that only add events or blobs. It is not safe for concurrent use.
type Lease struct {
	Repo Repo

	store  *Store
	holder string
	began  time.Time
	// records has each pull request's row as it is stored, so that only changes are written.
	records map[int]string
}

// withLease makes a pass, unless none is owed or another is under way. That one
// queues the next when it ends. A pass that fails is not an error of this.
func (s *Store) withLease(ctx context.Context, key int64, pass func(context.Context, *Lease) error) (err error) {
	l := &Lease{store: s, holder: rand.Text(), began: time.Now(), Repo: Repo{Key: key}}
	taken, err := changed(ctx, s.db, `UPDATE repos SET lease_holder = $2, lease_server = $3, lease_until = $4, wanted = FALSE
		WHERE id = $1 AND lease_holder = '' AND wanted`, key, l.holder, s.server, leaseEnd())
	if !taken {
		return err
	}
	passCtx, stop := context.WithCancelCause(ctx)
	go l.keep(passCtx, stop)
	outcome := errors.New("the pass panicked")
	defer func() {
		stop(nil)
		releasing, giveUp := context.WithTimeout(context.WithoutCancel(ctx), leaseTime)
		defer giveUp()
		for err = l.release(releasing, outcome); err != nil && pause.For(releasing, time.Second) && ctx.Err() == nil; {
			err = l.release(releasing, outcome)
		}
	}()
	outcome = l.run(passCtx, pass)
	return nil
}

func (l *Lease) run(ctx context.Context, pass func(context.Context, *Lease) error) (err error) {
	l.Repo, err = l.store.repo(ctx, l.Repo.Key)
	if err != nil {
		return err
	}
	return pass(ctx, l)
}

// keep renews the lease. It ends the pass once that is lost, or may be.
func (l *Lease) keep(ctx context.Context, lost context.CancelCauseFunc) {
	expiry := time.AfterFunc(leaseTime, func() { lost(ErrLeaseLost) })
	defer expiry.Stop()
	for pause.For(ctx, renewEvery) {
		asked := time.Now()
		if err := l.renew(ctx, l.store.db); err == nil {
			expiry.Reset(leaseTime - time.Since(asked))
		} else if errors.Is(err, ErrLeaseLost) {
			lost(err)
		}
	}
}

// renew locks the repository's row, so within a transaction nobody can take the lease before that ends.
func (l *Lease) renew(ctx context.Context, q querier) error {
	held, err := changed(ctx, q, `UPDATE repos SET lease_until = $3 WHERE id = $1 AND lease_holder = $2`, l.Repo.Key, l.holder, leaseEnd())
	if err == nil && !held {
		return ErrLeaseLost
	}
	return err
}

// release backs off by the repository's failures, so that new events do not reset the wait.
func (l *Lease) release(ctx context.Context, outcome error) error {
	if errors.Is(outcome, errCrowdedOut) {
		return l.moveToOverflow(ctx)
	}
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		failure := ""
		if outcome != nil {
			failure = storable(outcome.Error())
		}
		wanted, err := collect(ctx, tx, scalar[bool], `UPDATE repos SET lease_holder = '', lease_until = 0, last_error = $3,
			failures = CASE WHEN $3 = '' THEN 0 ELSE failures + 1 END, crowded_out = crowded_out AND $4
			WHERE id = $1 AND lease_holder = $2 RETURNING wanted`, l.Repo.Key, l.holder, failure, time.Since(l.began) >= slowAfter)
		if len(wanted) == 0 {
			return err
		}
		if outcome != nil {
			_, err = tx.ExecContext(ctx, wakeBy, l.Repo.Key, millis(time.Now().Add(retryWait(l.Repo.Failures, outcome))))
		}
		// News that came during this pass may have been put off, as for a repository that still fails.
		recovered := outcome == nil && l.Repo.Failures >= retriesAfter
		if err != nil || !wanted[0] && !recovered {
			return err
		}
		return l.store.wakeInTurn(ctx, tx, l.Repo.Key)
	})
}

// moveToOverflow counts no failure. The repository stays there until it has a pass that is not slow.
func (l *Lease) moveToOverflow(ctx context.Context) error {
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		held, err := changed(ctx, tx, `UPDATE repos SET lease_holder = '', lease_until = 0, crowded_out = TRUE WHERE id = $1 AND lease_holder = $2`, l.Repo.Key, l.holder)
		if !held {
			return err
		}
		return l.store.wake(ctx, tx, l.Repo.Key)
	})
}

func retryWait(failures int, cause error) time.Duration {
	wait := min(firstRetry<<min(failures, 16), longestRetry)
	if limit, ok := errors.AsType[*forge.RateLimitError](cause); ok {
		return max(time.Until(limit.Until), wait)
	}
	return wait
}

// Check fails unless the lease holds, and will for half its time, in which a write to the forge can arrive.
func (l *Lease) Check(ctx context.Context) error {
	held, err := collect(ctx, l.store.db, scalar[int64], `SELECT lease_until FROM repos WHERE id = $1 AND lease_holder = $2`, l.Repo.Key, l.holder)
	// The clock is read last, since the process may have been paused while the answer was on its way.
	for err == nil && (held == nil || time.Until(time.UnixMilli(held[0])) < leaseTime/2) {
		held = []int64{leaseEnd()}
		err = l.renew(ctx, l.store.db)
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
		_, err := tx.ExecContext(ctx, query, append([]any{l.Repo.Key}, args...)...)
		return err
	})
}

const wakeBy = `UPDATE repos SET wake_at = $2 WHERE id = $1 AND (wake_at = 0 OR wake_at > $2)`

// WakeBy asks for another pass no later than a time.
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
