package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	// FailingAfter is how many failed passes in a row make a repository count as failing.
	FailingAfter = 3
	// duePerTick bounds how long one transaction keeps webhooks waiting.
	duePerTick = 100
)

// Queue starts passes and sweeps, and decides how long each waits. It is given each in the transaction that makes it due.
type Queue interface {
	AddPasses(context.Context, *sql.Tx, []DuePass) error
	AddSweeps(context.Context, *sql.Tx, []DueSweep) error
	// BookPass returns how long a repository's next pass has to wait.
	BookPass(repo int64) time.Duration
	// BookNews returns how long a repository's new events have to wait before they ask for a pass.
	BookNews(repo int64, failures int, hasCommand bool) time.Duration
}

// DuePass is a pass that is to start now.
type DuePass struct {
	Repo       int64
	Failures   int
	CrowdedOut bool
}

// A pass is queued at once, or throttled if its cause can come in a flood.
const atOnce, throttled = false, true

// wake asks for passes. However busy a repository is, it has one job in the queue, which is made again if no worker has
// taken it after LeaseTime. It locks their rows, which a transaction does before it writes any other; several it must have locked already.
func (s *Store) wake(ctx context.Context, tx *sql.Tx, throttle bool, repos ...int64) error {
	if len(repos) == 0 {
		return nil
	}
	type woken struct {
		DuePass
		needsJob bool
	}
	owed, err := collect(ctx, tx, func(w *woken) []any { return []any{&w.Repo, &w.Failures, &w.CrowdedOut, &w.needsJob} },
		`UPDATE repos SET wanted = TRUE, queue_at = CASE WHEN lease_holder = '' AND queue_at <= $3 THEN $1 ELSE queue_at END
		WHERE id`+s.dialect.inList("BIGINT")+` RETURNING id, failures, crowded_out, queue_at = $1`, leaseEnd(), encode(repos), now())
	var due []DuePass
	for _, repo := range owed {
		var wait time.Duration
		if repo.needsJob && throttle {
			wait = s.Queue.BookPass(repo.Repo)
		}
		if wait > 0 { // it has no job meanwhile, and so holds no worker
			if err := exec(ctx, tx, `UPDATE repos SET queue_at = $2 WHERE id = $1`, repo.Repo, millis(time.Now().Add(wait))); err != nil {
				return err
			}
		} else if repo.needsJob {
			due = append(due, repo.DuePass)
		}
	}
	if due == nil {
		return err
	}
	return s.Queue.AddPasses(ctx, tx, due)
}

// markActiveAndWake is for repositories that have news.
func (s *Store) markActiveAndWake(ctx context.Context, tx *sql.Tx, repos []recipient) error {
	var wereQuiet, due []int64
	for _, repo := range repos {
		if time.Since(time.UnixMilli(repo.activeAt)) > time.Minute {
			wereQuiet = append(wereQuiet, repo.key)
		}
		if repo.wanted {
			continue
		}
		if wait := s.Queue.BookNews(repo.key, repo.failures, repo.hasCommand); wait == 0 {
			due = append(due, repo.key)
		} else if err := exec(ctx, tx, wakeBy, repo.key, millis(time.Now().Add(wait))); err != nil {
			return err
		}
	}
	if wereQuiet != nil { // one that was idle may have its next sweep hours away
		err := exec(ctx, tx, `UPDATE repos SET active_at = $1, sweep_at = CASE WHEN active_at <= $3 THEN $1 ELSE sweep_at END
			WHERE id`+s.dialect.inList("BIGINT"), now(), encode(wereQuiet), millis(time.Now().Add(-activeFor)))
		if err != nil {
			return err
		}
	}
	return s.wake(ctx, tx, throttled, due...)
}

const (
	timerFired   = `wake_at BETWEEN 1 AND $1`
	leaseExpired = `lease_until BETWEEN 1 AND $1`
	duePasses    = `SELECT id FROM repos WHERE ` + timerFired + ` OR ` + leaseExpired + ` OR wanted AND lease_holder = '' AND queue_at <= $1`
)

// QueuePasses clears the timers and leases that have run out, and queues their passes, with those that were throttled or lost.
func (s *Store) QueuePasses(ctx context.Context) error {
	if due, err := collect(ctx, s.db, scalar[int64], duePasses+` LIMIT 1`, now()); len(due) == 0 {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		due, err := collect(ctx, tx, scalar[int64], `UPDATE repos SET
				wake_at = CASE WHEN `+timerFired+` THEN 0 ELSE wake_at END,
				lease_until = CASE WHEN `+leaseExpired+` THEN 0 ELSE lease_until END,
				lease_holder = CASE WHEN `+leaseExpired+` THEN '' ELSE lease_holder END
			WHERE id IN (`+duePasses+` LIMIT $2`+s.dialect.skipLocked+`) RETURNING id`, now(), duePerTick)
		if err != nil {
			return err
		}
		return s.wake(ctx, tx, atOnce, due...)
	})
}

// Resume picks up after the last server of this name, which the lock on its data shows to be gone.
// It frees that one's leases, and makes due each pass that is owed and so many sweeps, of the most active repositories.
func (s *Store) Resume(ctx context.Context, sweeps int) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		err := exec(ctx, tx, `UPDATE repos SET wanted = TRUE, queue_at = 0, lease_holder = '', lease_until = 0 WHERE id IN (SELECT id FROM repos
			WHERE lease_holder = '' AND (wanted OR last_error <> '') OR lease_holder <> '' AND lease_server = $1`+s.dialect.skipLocked+`)`, s.server)
		if err == nil {
			err = exec(ctx, tx, `UPDATE repos SET sweep_at = $1 WHERE id IN (
				SELECT id FROM repos ORDER BY active_at DESC LIMIT $2`+s.dialect.skipLocked+`)`, now(), sweeps)
		}
		return err
	})
}

// RetryFailing cuts short the waits of a forge's most active repositories whose last pass or sweep failed.
func (s *Store) RetryFailing(ctx context.Context, kind forge.Kind, limit int) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, retry := range []struct{ due, failed string }{{"wake_at", `last_error <> ''`}, {"sweep_at", `sweep_cursor LIKE '%"fault":%'`}} {
			if err := exec(ctx, tx, `UPDATE repos SET `+retry.due+` = $2 WHERE id IN (SELECT id FROM repos WHERE forge = $1 AND `+retry.failed+`
				ORDER BY active_at DESC LIMIT $3`+s.dialect.skipLocked+`)`, kind, now(), limit); err != nil {
				return err
			}
		}
		return nil
	})
}

// RequireCatchUp is for a server that starts, before it takes any request. Nothing tells whether the database has been restored
// from a backup, so each repository with work under way gets a pass to compare that with the forge. Its jobs wait for that.
// A row that is locked has a server at work on it, and so was not restored.
func (s *Store) RequireCatchUp(ctx context.Context) error {
	return exec(ctx, s.db, `UPDATE repos SET may_be_behind = TRUE, wanted = TRUE, queue_at = 0
		WHERE id IN (SELECT id FROM repos WHERE id IN (SELECT repo_id FROM runs WHERE NOT idle
			UNION SELECT repo_id FROM runs WHERE follows_pulls UNION SELECT repo_id FROM landings WHERE closed_at = 0 UNION SELECT repo_id FROM watches)`+s.dialect.skipLocked+`)`)
}

// CaughtUp ends what RequireCatchUp began.
func (l *Lease) CaughtUp(ctx context.Context) error {
	err := l.exec(ctx, `UPDATE repos SET may_be_behind = FALSE WHERE id = $1`)
	l.store.jobQueued.broadcast()
	return err
}
