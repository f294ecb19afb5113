package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// repoTables have rows of a repository. Those that refer to these go with them, and blobs expire once nothing names them.
var repoTables = []string{"events", "deferred_wakes", "pulls", "comments", "runs", "landings", "watches", "jobs", "pins", "gates", "traces", "repo_pages", "repo_specs"}

// ForgetAt is when a missing repository is due to be forgotten.
func (c Cursor) ForgetAt() time.Time { return c.MissingSince.Add(missingMemory) }

// Forget removes all that is stored of a repository, unless a pass is under way or it has lately had an event.
func (s *Store) Forget(ctx context.Context, repo int64) (forgotten bool, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		// This locks the row, so that no pass begins meanwhile.
		forgotten, err = changed(ctx, tx, `UPDATE repos SET wanted = FALSE WHERE id = $1 AND lease_holder = '' AND active_at < $2`,
			repo, millis(time.Now().Add(-missingMemory)))
		if !forgotten {
			return err
		}
		for _, table := range repoTables {
			if _, err := tx.ExecContext(ctx, `DELETE FROM `+table+` WHERE repo_id = $1`, repo); err != nil {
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
