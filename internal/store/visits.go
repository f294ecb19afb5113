package store

import (
	"context"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	// visitGrain spares the disk: a visit so soon after the last is not written.
	visitGrain    = 10 * time.Second
	maxRunnerName = 200
	// returnTime is how long a runner that hung up has to claim again, as it does when a proxy cuts the wait short.
	returnTime = 3 * time.Second
)

// RunnerEntry is the runners of one host that have the same labels.
type RunnerEntry struct {
	Name    string
	BuiltIn bool
	Labels  []string
	SeenAt  time.Time
	// LeftAt is when it hung up on a claim, unless it has claimed since.
	LeftAt time.Time
	Jobs   int
	// ShortOfDisk is set while it or the server is.
	ShortOfDisk  bool
	Capabilities job.Capabilities
}

// Host is its name without the labels.
func (r RunnerEntry) Host() string {
	host, _, _ := strings.Cut(r.Name, "/")
	return host
}

// Offers reports whether it has all of a job's labels.
func (r RunnerEntry) Offers(labels []string) bool { return offers(r.Labels, labels) }

// PresentAt reports whether it has a job, or waits for one.
func (r RunnerEntry) PresentAt(now time.Time) bool {
	hasLeft := !r.LeftAt.IsZero() && now.Sub(r.LeftAt) >= returnTime
	return r.Jobs > 0 || !hasLeft && now.Sub(r.SeenAt) < 2*job.ClaimWait+visitGrain
}

func runnerName(claim job.Claim) string {
	return storable(claim.Runner[:min(len(claim.Runner), maxRunnerName)])
}

// NoteRunner remembers that a runner asked for a job.
func (s *Store) NoteRunner(ctx context.Context, claim job.Claim, builtIn bool) error {
	return exec(ctx, s.db, `INSERT INTO runner_visits (name, built_in, labels, seen_at, short_of_disk, means) VALUES ($1, $2, $3, $4, $6, $7)
		ON CONFLICT (name, built_in) DO UPDATE SET labels = $3, seen_at = $4, short_of_disk = $6, means = $7, left_at = 0
		WHERE runner_visits.seen_at < $5 OR runner_visits.labels <> $3 OR runner_visits.short_of_disk <> $6 OR runner_visits.means <> $7 OR runner_visits.left_at > 0`,
		runnerName(claim), builtIn, encode(claim.Labels), now(), millis(time.Now().Add(-visitGrain)), claim.ShortOfDisk, encode(claim.Capabilities))
}

// noteRunnerLeft takes the context of the request that was given up.
func (s *Store) noteRunnerLeft(ctx context.Context, claim job.Claim, builtIn bool) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), returnTime)
	defer stop()
	return exec(ctx, s.db, `UPDATE runner_visits SET left_at = $3 WHERE name = $1 AND built_in = $2 AND left_at = 0`, runnerName(claim), builtIn, now())
}

// RunnerEntries lists the busy runners, and then those that were seen last.
func (s *Store) RunnerEntries(ctx context.Context, limit int) ([]RunnerEntry, error) {
	return collect(ctx, s.db, func(r *RunnerEntry) []any {
		return []any{&r.Name, &r.BuiltIn, decoded(&r.Labels), moment{&r.SeenAt}, moment{&r.LeftAt}, &r.ShortOfDisk, decoded(&r.Capabilities), &r.Jobs}
	},
		`SELECT name, built_in, labels, seen_at, left_at, short_of_disk, means,
			(SELECT count(*) FROM jobs WHERE state = $1 AND runner = name AND jobs.built_in = runner_visits.built_in) AS busy
		FROM runner_visits ORDER BY busy DESC, seen_at DESC LIMIT $2`, Running, limit)
}

// NoteWebhook remembers that a forge's delivery was taken.
func (s *Store) NoteWebhook(ctx context.Context, kind forge.Kind) error {
	return exec(ctx, s.db, `INSERT INTO webhook_visits (forge, seen_at) VALUES ($1, $2)
		ON CONFLICT (forge) DO UPDATE SET seen_at = $2 WHERE webhook_visits.seen_at < $3`, kind, now(), millis(time.Now().Add(-visitGrain)))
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
