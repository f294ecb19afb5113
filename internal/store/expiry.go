package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/internal/run"
)

const day = 24 * time.Hour

const (
	// deliveryRetention outlasts the time in which any forge can deliver a webhook again.
	deliveryRetention = 14 * day
	// workRetention is how long the work of a stopped run is kept, and the commits that an undo brings back.
	workRetention = 30 * day
	// missingRetention is how long a repository may be missing. It cuts none of the others short.
	missingRetention = workRetention
	// uploadRetention outlasts any upload, and any read of a blob that was replaced.
	uploadRetention = time.Hour
	// expiredAtOnce bounds how long one statement keeps webhooks waiting.
	expiredAtOnce = 200
)

// expiry removes the rows of a table that meet a condition, in which $1 is the time that lies age ago.
type expiry struct {
	table, key, condition string
	age                   time.Duration
}

// expiries is the schedule that docs/operations.md states.
var expiries = []expiry{
	{"events", "id", `received_at < $1 AND payload IS NULL AND key NOT LIKE '` + CommandKeyPrefix + `%'`, deliveryRetention},
	{"landings", "seq", `closed_at BETWEEN 1 AND $1`, deliveryRetention},
	{"pins", "repo_id, ref", `pinned_at < $1
		AND NOT EXISTS (SELECT 1 FROM pins above WHERE above.repo_id = pins.repo_id AND above.ref = pins.ref AND above.pinned_at >= $1)
		AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.repo_id = pins.repo_id AND NOT idle
		AND pins.ref = '` + new(run.Run).Ref() + `' || runs.id)`, workRetention},
	{"blobs", "id, piece", `stored_at < $1 AND NOT EXISTS (SELECT 1 FROM pins WHERE pack = blobs.id)
		AND NOT ` + namedByJob, uploadRetention},
	{"runner_visits", "name, built_in", `seen_at < $1 AND name NOT IN (SELECT runner FROM jobs)`, day},
	{"server_visits", "server", `seen_at < $1`, day},
}

// Expire removes what is too old at a time, and asks for a pass where kept work is. Any number of servers may do so at once.
func (s *Store) Expire(ctx context.Context, at time.Time) error {
	for _, e := range expiries {
		statement := fmt.Sprintf(`DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d)`, e.table, e.key, e.condition, expiredAtOnce)
		for more := true; more; {
			var err error
			more, err = changed(ctx, s.db, statement, millis(at.Add(-e.age)))
			if err != nil {
				return fmt.Errorf("expire %s: %w", e.table, err)
			}
		}
	}
	if err := s.expireTraces(ctx, at, maxTraceBytes); err != nil {
		return fmt.Errorf("expire traces: %w", err)
	}
	return exec(ctx, s.db, `UPDATE repos SET wake_at = $2 WHERE id IN (SELECT id FROM repos WHERE wake_at = 0
		AND id IN (SELECT repo_id FROM runs WHERE kept_at BETWEEN 1 AND $1)`+s.dialect.skipLocked+`)`, millis(at.Add(-workRetention)), now())
}

// keptAt is since when a run's work has been on a branch of its own, or zero.
func keptAt(r *run.Run) int64 {
	if r.Kept == nil || r.Kept.Branch == "" {
		return 0
	}
	return millis(r.EndedAt)
}

// RunsWithOldWork lists the runs whose branch of kept work is due to be deleted.
func (l *Lease) RunsWithOldWork(ctx context.Context) ([]*run.Run, error) {
	return collect(ctx, l.store.db, record[*run.Run], `SELECT record FROM runs WHERE repo_id = $1 AND kept_at > 0 AND kept_at < $2`,
		l.Repo.Key, millis(time.Now().Add(-workRetention)))
}

// WorkExpired records that a run's branch of kept work has been dealt with.
func (l *Lease) WorkExpired(ctx context.Context, r *run.Run) error {
	return l.exec(ctx, `UPDATE runs SET kept_at = 0 WHERE repo_id = $1 AND id = $2`, r.ID)
}

// repoTables have rows of a repository. Those that refer to these go with them, and blobs expire once nothing names them.
var repoTables = []string{"events", "deferred_wakes", "pulls", "comments", "runs", "landings", "watches", "jobs", "pins", "gates", "traces", "repo_pages", "repo_specs"}

// ForgetAt is when a missing repository is due to be forgotten.
func (c Cursor) ForgetAt() time.Time { return c.MissingSince.Add(missingRetention) }

// Forget removes all that is stored of a repository, unless a pass is under way or it has lately had an event.
func (s *Store) Forget(ctx context.Context, repo int64) (forgotten bool, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		// This locks the row, so that no pass begins meanwhile.
		forgotten, err = changed(ctx, tx, `UPDATE repos SET wanted = FALSE WHERE id = $1 AND lease_holder = '' AND active_at < $2`,
			repo, millis(time.Now().Add(-missingRetention)))
		if !forgotten {
			return err
		}
		for _, table := range repoTables {
			if err := exec(ctx, tx, `DELETE FROM `+table+` WHERE repo_id = $1`, repo); err != nil {
				return err
			}
		}
		return exec(ctx, tx, `DELETE FROM repos WHERE id = $1`, repo)
	})
	if err != nil {
		return false, fmt.Errorf("forget the repository: %w", err)
	}
	return forgotten, nil
}
