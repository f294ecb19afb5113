package store

import (
	"context"
	"database/sql"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// deferredWake leaves it to the next tick of any server to wake a repository whose row cannot be had now.
// Only PostgreSQL has any, since SQLite has one writer at a time.
type deferredWake struct {
	Repo      int64
	Commanded bool
	// Name and Installation are the repository's new ones, unless Name is empty.
	Name         string
	Installation int64
}

func deferWakes(ctx context.Context, tx *sql.Tx, wakes []deferredWake) error {
	if wakes == nil {
		return nil
	}
	return exec(ctx, tx, `INSERT INTO deferred_wakes (repo_id, commanded, name, installation)
		SELECT CAST(value ->> 'Repo' AS BIGINT), CAST(value ->> 'Commanded' AS BOOLEAN), value ->> 'Name', CAST(value ->> 'Installation' AS BIGINT)
		FROM json_array_elements(CAST($1 AS json))`, encode(wakes))
}

// ApplyDeferredWakes renames and wakes the repositories whose rows are free again.
func (s *Store) ApplyDeferredWakes(ctx context.Context) error {
	if owed, err := exists(ctx, s.db, `SELECT 1 FROM deferred_wakes`); !owed {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		repos, err := collect(ctx, tx, (*recipient).fields, `SELECT `+recipientColumns+` FROM repos WHERE id IN (SELECT repo_id FROM deferred_wakes) LIMIT $1`+s.dialect.skipLocked, duePerTick)
		if len(repos) == 0 {
			return err
		}
		keys := slicesx.Map(repos, func(repo recipient) int64 { return repo.key })
		wakes, err := collect(ctx, tx, func(w *deferredWake) []any { return []any{&w.Repo, &w.Commanded, &w.Name, &w.Installation} },
			`WITH applied AS (DELETE FROM deferred_wakes WHERE repo_id = ANY ($1) RETURNING *) SELECT repo_id, commanded, name, installation FROM applied ORDER BY id`, keys)
		if err != nil {
			return err
		}
		for _, w := range wakes {
			if w.Commanded {
				repos[slices.Index(keys, w.Repo)].hasCommand = true
			}
			if w.Name == "" {
				continue
			}
			if err := exec(ctx, tx, `UPDATE repos SET name = $2, installation = $3 WHERE id = $1`, w.Repo, w.Name, w.Installation); err != nil {
				return err
			}
		}
		return s.markActiveAndWake(ctx, tx, repos)
	})
}
