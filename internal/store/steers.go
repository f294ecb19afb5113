package store

import (
	"context"
	"database/sql"

	"github.com/agentharness/agent-harness/internal/run"
)

// passSteers copies a run's steers to its job, where claims and heartbeats find them.
func (l *Lease) passSteers(ctx context.Context, tx *sql.Tx, r *run.Run) error {
	if r.Job == "" || r.Steering.Steers == nil {
		return nil
	}
	return exec(ctx, tx, `UPDATE jobs SET steers = $3 WHERE repo_id = $1 AND id = $2`, l.Repo.Key, r.Job, encode(r.Steering.Texts()))
}

// HandBack replaces a run's finished job with one that goes on from its result. That keeps its labels, its images and its place in the queue.
func (l *Lease) HandBack(ctx context.Context, r *run.Run, finished Job) error {
	next, checkpoint := finished.After(finished.Result)
	r.Job = next.ID
	err := l.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE jobs SET id = $3, state = $4, payload = $5, checkpoint = $6, checkpoint_bundle = $7, queued_at = $8,
			attempts = 0, runner = '', token_hash = '', stop_cause = '', progress = '{}', result = '{}', bundle = '', tokens = 0, lost_tokens = 0
			WHERE repo_id = $1 AND id = $2`, l.Repo.Key, finished.ID, next.ID, Queued, encode(next), encode(checkpoint), finished.bundle, now()); err != nil {
			return err
		}
		return l.saveRun(ctx, tx, r)
	})
	l.store.jobQueued.broadcast()
	return err
}
