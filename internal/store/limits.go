package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// ErrTooManyRuns means that a person has as many unfinished as are allowed.
var ErrTooManyRuns = errors.New("too many runs")

// AddRuns stores the new runs of one command, unless limit commands of that
// person are unfinished in all repositories together. A limit of zero is none.
func (l *Lease) AddRuns(ctx context.Context, by forge.User, limit int, runs ...*run.Run) error {
	person := fmt.Sprintf("%s/%d", l.Repo.Forge, by.ID)
	return l.write(ctx, func(tx *sql.Tx) error {
		// The person's row makes the passes of different repositories count in turn.
		if err := exec(ctx, tx, `INSERT INTO askers (id) VALUES ($1) ON CONFLICT (id) DO UPDATE SET id = excluded.id`, person); err != nil {
			return err
		}
		// Layers that wait count. Runs in another repository that keeps failing do not, since nobody could cancel them.
		var unfinished int
		err := tx.QueryRowContext(ctx, `SELECT count(*) FROM (SELECT DISTINCT repo_id, command FROM runs JOIN repos ON repos.id = repo_id
			WHERE asked_by = $1 AND (NOT idle OR follows_pulls) AND (repo_id = $2 OR failures < $3) AND (NOT idle OR EXISTS (
				SELECT 1 FROM run_pages WHERE run_pages.repo_id = runs.repo_id AND run_id = runs.id AND state = $4))) AS commands`,
			person, l.Repo.Key, FailingAfter, run.Active).Scan(&unfinished)
		if err != nil {
			return err
		}
		if limit > 0 && unfinished >= limit {
			return ErrTooManyRuns
		}
		for _, r := range runs {
			if err := l.saveRun(ctx, tx, r); err != nil {
				return err
			}
			if err := exec(ctx, tx, `UPDATE runs SET asked_by = $3, command = $4 WHERE repo_id = $1 AND id = $2`, l.Repo.Key, r.ID, person, runs[0].ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// AskerOf returns who gave the command that a run came of, by id alone.
func (l *Lease) AskerOf(ctx context.Context, id string) (forge.User, error) {
	person, err := first(collect(ctx, l.store.db, scalar[string], `SELECT asked_by FROM runs WHERE repo_id = $1 AND id = $2`, l.Repo.Key, id))
	if person == "" {
		return forge.User{}, err
	}
	number, err := strconv.ParseInt(path.Base(person), 10, 64)
	return forge.User{ID: number}, err
}
