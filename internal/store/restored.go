package store

import "context"

// RequireCatchUp is for a server that starts, before it takes any request. Nothing tells whether the database has been restored
// from a backup, so each repository with work under way gets a pass to compare that with the forge. Its jobs wait for that.
// A row that is locked has a server at work on it, and so was not restored.
func (s *Store) RequireCatchUp(ctx context.Context) error {
	return exec(ctx, s.db, `UPDATE repos SET may_be_behind = TRUE, wanted = TRUE, queue_at = 0
		WHERE id IN (SELECT id FROM repos WHERE id IN (SELECT repo_id FROM runs WHERE NOT reported
			UNION SELECT repo_id FROM runs WHERE watched UNION SELECT repo_id FROM landings WHERE closed_at = 0)`+s.dialect.skipLocked+`)`)
}

// CaughtUp ends what RequireCatchUp began.
func (l *Lease) CaughtUp(ctx context.Context) error {
	err := l.exec(ctx, `UPDATE repos SET may_be_behind = FALSE WHERE id = $1`)
	l.store.jobQueued.broadcast()
	return err
}
