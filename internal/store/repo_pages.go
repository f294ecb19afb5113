package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
)

// SpecScan is how the reading of a repository's specs stands.
type SpecScan struct {
	// Asked is set while someone waits for them to be read again.
	Asked   bool
	Version string
	Fault   string
	ReadAt  time.Time
}

// RepoEntry is a repository as pages show it.
type RepoEntry struct {
	Key   int64
	Forge forge.Kind
	Name  string
	// Failures counts the passes in a row that failed, and LastError is why the last did.
	Failures  int
	LastError string
	Cursor    Cursor
	Summary   summary.Summary
	SpecScan  SpecScan
}

func (s *Store) repoEntries(ctx context.Context, rest string, args ...any) ([]RepoEntry, error) {
	return collect(ctx, s.db, func(r *RepoEntry) []any {
		return []any{&r.Key, &r.Forge, &r.Name, &r.Failures, &r.LastError, decoded(&r.Cursor), decoded(&r.Summary),
			&r.SpecScan.Asked, &r.SpecScan.Fault, moment{&r.SpecScan.ReadAt}}
	}, `SELECT id, forge, name, failures, last_error, sweep_cursor, coalesce(summary, '{}'),
			coalesce(asked, FALSE), coalesce(specs_fault, ''), coalesce(specs_read_at, 0)
		FROM repos LEFT JOIN repo_pages ON repo_pages.repo_id = repos.id `+rest, args...)
}

// RepoEntries lists all repositories by name.
func (s *Store) RepoEntries(ctx context.Context) ([]RepoEntry, error) {
	return s.repoEntries(ctx, `ORDER BY lower(name), id`)
}

// RepoEntry returns nil if there is no such repository.
func (s *Store) RepoEntry(ctx context.Context, key int64) (*RepoEntry, error) {
	return optional(s.repoEntries(ctx, `WHERE id = $1`, key))
}

// Trees returns a repository's chains as its last pass left them.
func (s *Store) Trees(ctx context.Context, repo int64) ([]summary.Tree, error) {
	return first(collect(ctx, s.db, record[[]summary.Tree], `SELECT trees FROM repo_pages WHERE repo_id = $1`, repo))
}

// Specs lists a repository's specs, last path first, without their phases.
func (s *Store) Specs(ctx context.Context, repo int64) ([]summary.Spec, error) {
	return collect(ctx, s.db, record[summary.Spec],
		`SELECT record FROM repo_specs WHERE repo_id = $1 ORDER BY path DESC`, repo)
}

// Phases returns the tasks of one spec.
func (s *Store) Phases(ctx context.Context, repo int64, path string) ([]summary.Phase, error) {
	return first(collect(ctx, s.db, record[[]summary.Phase],
		`SELECT phases FROM repo_specs WHERE repo_id = $1 AND path = $2`, repo, storable(path)))
}

// WakeForSpecScan has a pass read a repository's specs again.
func (s *Store) WakeForSpecScan(ctx context.Context, repo int64) error {
	if asked, err := first(collect(ctx, s.db, scalar[bool], `SELECT asked FROM repo_pages WHERE repo_id = $1`, repo)); asked || err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.wake(ctx, tx, atOnce, repo); err != nil {
			return err
		}
		return exec(ctx, tx, `INSERT INTO repo_pages (repo_id, asked) VALUES ($1, TRUE) ON CONFLICT (repo_id) DO UPDATE SET asked = TRUE`, repo)
	})
}

// SaveChains stores the chains for the repository's page if they have changed, and returns how the reading of its specs stands.
func (l *Lease) SaveChains(ctx context.Context, totals summary.Summary, trees []summary.Tree) (SpecScan, error) {
	type row struct {
		SpecScan
		summary, trees string
	}
	stored, err := first(collect(ctx, l.store.db, func(r *row) []any {
		return []any{&r.Asked, &r.Version, &r.Fault, moment{&r.ReadAt}, &r.summary, &r.trees}
	},
		`SELECT asked, specs_version, specs_fault, specs_read_at, summary, trees FROM repo_pages WHERE repo_id = $1`, l.Repo.Key))
	fresh := row{summary: encode(totals), trees: encode(trees)}
	if err == nil && (stored.summary != fresh.summary || stored.trees != fresh.trees) {
		err = l.exec(ctx, `INSERT INTO repo_pages (repo_id, summary, trees) VALUES ($1, $2, $3)
			ON CONFLICT (repo_id) DO UPDATE SET summary = $2, trees = $3`, fresh.summary, fresh.trees)
	}
	return stored.SpecScan, err
}

// PostponeSpecScan leaves the reading of the specs to a later pass.
func (l *Lease) PostponeSpecScan(ctx context.Context) error {
	return l.exec(ctx, `UPDATE repo_pages SET asked = TRUE WHERE repo_id = $1`)
}

// EndSpecScan leaves the specs as they are: they have not changed, or there is a fault.
func (l *Lease) EndSpecScan(ctx context.Context, fault error) error {
	return l.exec(ctx, `UPDATE repo_pages SET asked = FALSE, specs_fault = $2, specs_read_at = $3 WHERE repo_id = $1`, errorText(fault), now())
}

// SaveSpecs replaces the repository's specs.
func (l *Lease) SaveSpecs(ctx context.Context, version string, specs []summary.Spec) error {
	return l.write(ctx, func(tx *sql.Tx) error {
		if err := exec(ctx, tx, `DELETE FROM repo_specs WHERE repo_id = $1`, l.Repo.Key); err != nil {
			return err
		}
		for _, spec := range specs {
			if err := exec(ctx, tx, `INSERT INTO repo_specs (repo_id, path, record, phases) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
				l.Repo.Key, spec.Path, encode(spec), encode(spec.Phases)); err != nil {
				return err
			}
		}
		return exec(ctx, tx, `UPDATE repo_pages SET asked = FALSE, specs_version = $2, specs_fault = '', specs_read_at = $3 WHERE repo_id = $1`,
			l.Repo.Key, version, now())
	})
}
