package store

import (
	"context"

	"github.com/agentharness/agent-harness/chain/land"
)

// OpenLandings lists the landings that are not closed, oldest first.
func (l *Lease) OpenLandings(ctx context.Context) ([]*land.Landing, error) {
	return collect(ctx, l.store.db, record[*land.Landing], `SELECT record FROM landings WHERE repo_id = $1 AND closed_at = 0 ORDER BY seq`, l.Repo.Key)
}

// RecentLandings lists the landings that are not pruned yet, oldest first.
func (l *Lease) RecentLandings(ctx context.Context) ([]*land.Landing, error) {
	return collect(ctx, l.store.db, record[*land.Landing], `SELECT record FROM landings WHERE repo_id = $1 ORDER BY seq`, l.Repo.Key)
}

// SaveLanding stores a landing.
func (l *Lease) SaveLanding(ctx context.Context, landing *land.Landing) error {
	return l.exec(ctx, `INSERT INTO landings (repo_id, id, closed_at, record) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repo_id, id) DO UPDATE SET closed_at = $3, record = $4`, landing.ID, millis(landing.ClosedAt), encode(landing))
}
