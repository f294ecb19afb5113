package store

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/job"
	"github.com/agentharness/agent-harness/internal/run"
)

const (
	// visitGrain spares the disk: a visit so soon after the last is not written.
	visitGrain    = 10 * time.Second
	maxRunnerName = 200
)

// RunnerEntry is the runners of one host.
type RunnerEntry struct {
	Name    string
	BuiltIn bool
	Labels  []string
	SeenAt  time.Time
	Jobs    int
	// ShortOfDisk is set while it or the server is.
	ShortOfDisk bool
}

// Present reports whether it has a job, or has asked for one as lately as a waiting runner does.
func (r RunnerEntry) Present() bool {
	return r.Jobs > 0 || time.Since(r.SeenAt) < 2*job.ClaimWait+visitGrain
}

// NoteRunner remembers that a runner asked for a job.
func (s *Store) NoteRunner(ctx context.Context, claim job.Claim, builtIn bool) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO runner_visits (name, built_in, labels, seen_at, short_of_disk) VALUES ($1, $2, $3, $4, $6)
		ON CONFLICT (name, built_in) DO UPDATE SET labels = $3, seen_at = $4, short_of_disk = $6
		WHERE runner_visits.seen_at < $5 OR runner_visits.labels <> $3 OR runner_visits.short_of_disk <> $6`,
		storable(claim.Runner[:min(len(claim.Runner), maxRunnerName)]), builtIn, encode(claim.Labels), now(), millis(time.Now().Add(-visitGrain)), claim.ShortOfDisk)
	return err
}

// RunnerEntries lists the busy runners, and then those that were seen last.
func (s *Store) RunnerEntries(ctx context.Context, limit int) ([]RunnerEntry, error) {
	return collect(ctx, s.db, func(r *RunnerEntry) []any {
		return []any{&r.Name, &r.BuiltIn, decoded(&r.Labels), moment{&r.SeenAt}, &r.ShortOfDisk, &r.Jobs}
	},
		`SELECT name, built_in, labels, seen_at, short_of_disk,
			(SELECT count(*) FROM jobs WHERE state = $1 AND runner = name AND jobs.built_in = runner_visits.built_in) AS busy
		FROM runner_visits ORDER BY busy DESC, seen_at DESC LIMIT $2`, Running, limit)
}

// NoteWebhook remembers that a forge's delivery was taken.
func (s *Store) NoteWebhook(ctx context.Context, kind forge.Kind) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO webhook_visits (forge, seen_at) VALUES ($1, $2)
		ON CONFLICT (forge) DO UPDATE SET seen_at = $2 WHERE webhook_visits.seen_at < $3`, kind, now(), millis(time.Now().Add(-visitGrain)))
	return err
}

// LastWebhook is zero until a forge's first delivery.
func (s *Store) LastWebhook(ctx context.Context, kind forge.Kind) (at time.Time, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT coalesce(max(seen_at), 0) FROM webhook_visits WHERE forge = $1`, kind).Scan(moment{&at})
	return at, err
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
