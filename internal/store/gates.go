package store

import (
	"context"

	"github.com/agentharness/agent-harness/internal/spec/mission"
)

// Gate returns the gate of the mission in a spec folder. It is zero if no plan was ever shown.
func (l *Lease) Gate(ctx context.Context, spec string) (mission.Gate, error) {
	return first(collect(ctx, l.store.db, record[mission.Gate],
		`SELECT record FROM gates WHERE repo_id = $1 AND spec = $2`, l.Repo.Key, spec))
}

// UpdateGate stores a change to a mission's gate.
func (l *Lease) UpdateGate(ctx context.Context, spec string, change func(*mission.Gate)) error {
	gate, err := l.Gate(ctx, spec)
	if err != nil {
		return err
	}
	change(&gate)
	return l.exec(ctx, `INSERT INTO gates (repo_id, spec, record) VALUES ($1, $2, $3)
		ON CONFLICT (repo_id, spec) DO UPDATE SET record = $3`, spec, encode(gate))
}
