package store

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/run"
)

// Load is the work before all servers together. A time is zero if nothing waits.
type Load struct {
	QueuedJobs, RunningJobs, PendingEvents int
	OldestJob, OldestEvent                 time.Time
	Repos, FailingRepos                    int
	Tokens, TokensToday                    int64
}

// Load reads all figures at one moment.
func (s *Store) Load(ctx context.Context) (l Load, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT * FROM
		(SELECT count(*), coalesce(min(nullif(queued_at, 0)), 0) FROM jobs WHERE state = $1) AS queued,
		(SELECT count(*) FROM jobs WHERE state = $2) AS running,
		(SELECT count(*), coalesce(min(received_at), 0) FROM events WHERE payload IS NOT NULL) AS pending,
		(SELECT count(*), count(nullif(failures, 0)) FROM repos) AS known,
		(SELECT CAST(coalesce(sum(spent), 0) AS BIGINT), coalesce(max(CASE WHEN day = $3 THEN spent END), 0) FROM tokens) AS used`,
		Queued, Running, today()).
		Scan(&l.QueuedJobs, moment{&l.OldestJob}, &l.RunningJobs, &l.PendingEvents, moment{&l.OldestEvent}, &l.Repos, &l.FailingRepos, &l.Tokens, &l.TokensToday)
	return l, err
}

// Tally is the overview's figures.
type Tally struct {
	// Active counts the runs that have not ended, and Working those of them that a runner has taken.
	Active, Working int
	TokensToday     int64
}

// Tally counts what is going on.
func (s *Store) Tally(ctx context.Context) (t Tally, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM run_pages WHERE state = $1), (SELECT count(*) FROM jobs WHERE state <> $2)`,
		run.Active, Queued).Scan(&t.Active, &t.Working)
	if err == nil {
		t.TokensToday, err = tokensToday(ctx, s.db)
	}
	return t, err
}
