package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// RunEntry is a run as pages show it.
type RunEntry struct {
	*run.Run
	RepoKey int64
	Repo    forge.Repo
	// JobState is empty, and all below with it, while the run has no job.
	JobState JobState
	Runner   string
	Labels   []string
	Progress job.Progress

	access Access
}

// indexRun gives a run its page.
func (l *Lease) indexRun(ctx context.Context, tx *sql.Tx, r *run.Run) error {
	if r.Key == "" {
		r.Key = rand.Text()
	}
	return exec(ctx, tx, `INSERT INTO run_pages (page_key, repo_id, run_id, state, created_at, ended_at, link_opens) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (repo_id, run_id) DO UPDATE SET page_key = $1, state = $4, ended_at = $6`,
		r.Key, l.Repo.Key, r.ID, r.State, millis(r.CreatedAt), millis(r.EndedAt), Undecided)
}

// runEntries picks from run_pages first, so that only the records of the chosen runs are read.
func (s *Store) runEntries(ctx context.Context, where, order string, limit int, args ...any) ([]RunEntry, error) {
	fields := func(e *RunEntry) []any {
		return []any{decoded(&e.Run), &e.RepoKey, &e.Repo.Name, &e.Repo.Forge, &e.Repo.ID, &e.Repo.Installation, &e.access,
			&e.JobState, &e.Runner, decoded(&e.Labels), decoded(&e.Progress)}
	}
	return collect(ctx, s.db, fields, fmt.Sprintf(`SELECT runs.record, repos.id, repos.name, repos.forge, repos.forge_id, repos.installation, chosen.link_opens,
			coalesce(jobs.state, ''), coalesce(jobs.runner, ''), coalesce(jobs.labels, 'null'), coalesce(jobs.progress, '{}')
		FROM (SELECT repo_id, run_id, created_at, ended_at, link_opens FROM run_pages WHERE %s ORDER BY %s LIMIT %d) AS chosen
		JOIN runs ON runs.repo_id = chosen.repo_id AND runs.id = chosen.run_id
		JOIN repos ON repos.id = chosen.repo_id
		LEFT JOIN jobs ON jobs.repo_id = chosen.repo_id AND jobs.run_id = chosen.run_id
		ORDER BY %[2]s, runs.seq`, where, order, limit), args...)
}

// RunByKey returns nil if no run has that key.
func (s *Store) RunByKey(ctx context.Context, key string) (*RunEntry, error) {
	return optional(s.runEntries(ctx, `page_key = $1`, `created_at`, 1, storable(key)))
}

// ActiveRuns lists the runs that have not ended: first those that a runner has, then the oldest of the others.
func (s *Store) ActiveRuns(ctx context.Context, limit int) ([]RunEntry, error) {
	const taken = `IN (SELECT repo_id, run_id FROM jobs WHERE state <> $2)`
	working, err := s.runEntries(ctx, `state = $1 AND (repo_id, run_id) `+taken, `created_at`, limit, run.Active, Queued)
	if err != nil {
		return nil, err
	}
	waiting, err := s.runEntries(ctx, `state = $1 AND (repo_id, run_id) NOT `+taken, `ended_at, created_at`, limit-len(working), run.Active, Queued)
	return append(working, waiting...), err
}

// BlockedRuns lists the runs that were blocked since a time and that nobody has retried, latest first.
func (s *Store) BlockedRuns(ctx context.Context, since time.Time, limit int) ([]RunEntry, error) {
	const retried = `EXISTS (SELECT 1 FROM runs own JOIN runs later ON later.repo_id = own.repo_id AND later.pull = own.pull AND later.seq > own.seq
		WHERE own.repo_id = run_pages.repo_id AND own.id = run_pages.run_id AND later.record LIKE '%"retries":"' || own.id || '"%')`
	return s.runEntries(ctx, `state = $1 AND ended_at > $2 AND NOT `+retried, `ended_at DESC`, limit, run.Blocked, millis(since))
}

// EndedRuns lists runs of all repositories that have ended, newest first.
func (s *Store) EndedRuns(ctx context.Context, limit int) ([]RunEntry, error) {
	return s.runEntries(ctx, `state <> $1`, `created_at DESC`, limit, run.Active)
}

// RepoRuns lists a repository's runs, newest first, after skipping some.
func (s *Store) RepoRuns(ctx context.Context, repo int64, skip, limit int) ([]RunEntry, error) {
	return s.runEntries(ctx, `page_key IN (SELECT page_key FROM run_pages WHERE repo_id = $1 ORDER BY created_at DESC, run_id DESC LIMIT $2 OFFSET $3)`,
		`created_at DESC`, limit, repo, limit, skip)
}
