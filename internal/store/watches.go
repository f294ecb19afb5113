package store

import (
	"context"
	"database/sql"

	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Watches lists the repository's watches.
func (l *Lease) Watches(ctx context.Context) ([]*watch.Watch, error) {
	return collect(ctx, l.store.db, record[*watch.Watch], `SELECT record FROM watches WHERE repo_id = $1`, l.Repo.Key)
}

// SaveWatches stores all or none.
func (l *Lease) SaveWatches(ctx context.Context, watches ...*watch.Watch) error {
	return l.write(ctx, func(tx *sql.Tx) error {
		for _, w := range watches {
			err := exec(ctx, tx, `INSERT INTO watches (repo_id, pull, record) VALUES ($1, $2, $3)
				ON CONFLICT (repo_id, pull) DO UPDATE SET record = $3`, l.Repo.Key, w.Pull, encode(w))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// DeleteWatches forgets all or none.
func (l *Lease) DeleteWatches(ctx context.Context, watches ...*watch.Watch) error {
	pulls := slicesx.Map(watches, func(w *watch.Watch) int { return w.Pull })
	return l.exec(ctx, `DELETE FROM watches WHERE repo_id = $1 AND pull`+l.store.dialect.inList("BIGINT"), encode(pulls))
}

// Waiters tells what waits for the checks and reviews of a repository.
type Waiters struct {
	// Watch is set if a pull request is watched.
	Watch bool
	// Landing is set if a landing is open, and no pass is owed yet.
	Landing bool
}

// VerdictWaiters takes one query, since each check of each commit brings a delivery.
func (s *Store) VerdictWaiters(ctx context.Context, repo forge.Repo) (Waiters, error) {
	return first(collect(ctx, s.db, func(w *Waiters) []any { return []any{&w.Watch, &w.Landing} },
		`SELECT EXISTS (SELECT 1 FROM watches WHERE repo_id = repos.id), NOT wanted AND EXISTS (SELECT 1 FROM landings WHERE repo_id = repos.id AND closed_at = 0)
		FROM repos WHERE forge = $1 AND forge_id = $2`, repo.Forge, repo.ID))
}
