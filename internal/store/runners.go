package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	// visitResolution spares the disk: a visit so soon after the last is not written.
	visitResolution = 10 * time.Second
	maxRunnerName   = 200
	// reclaimGrace is how long a runner that hung up has to claim again, as it does when a proxy cuts the wait short.
	reclaimGrace = 3 * time.Second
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
	hasLeft := !r.LeftAt.IsZero() && now.Sub(r.LeftAt) >= reclaimGrace
	return r.Jobs > 0 || !hasLeft && now.Sub(r.SeenAt) < 2*job.ClaimWait+visitResolution
}

func runnerName(claim job.Claim) string {
	return storable(claim.Runner[:min(len(claim.Runner), maxRunnerName)])
}

// NoteRunner remembers that a runner asked for a job.
func (s *Store) NoteRunner(ctx context.Context, claim job.Claim, builtIn bool) error {
	return exec(ctx, s.db, `INSERT INTO runner_visits (name, built_in, labels, seen_at, short_of_disk, means) VALUES ($1, $2, $3, $4, $6, $7)
		ON CONFLICT (name, built_in) DO UPDATE SET labels = $3, seen_at = $4, short_of_disk = $6, means = $7, left_at = 0
		WHERE runner_visits.seen_at < $5 OR runner_visits.labels <> $3 OR runner_visits.short_of_disk <> $6 OR runner_visits.means <> $7 OR runner_visits.left_at > 0`,
		runnerName(claim), builtIn, encode(claim.Labels), now(), millis(time.Now().Add(-visitResolution)), claim.ShortOfDisk, encode(claim.Capabilities))
}

// noteRunnerLeft takes the context of the request that was given up.
func (s *Store) noteRunnerLeft(ctx context.Context, claim job.Claim, builtIn bool) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), reclaimGrace)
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

// MaxRunnersAsked bounds a look at the runners. Those that are present come first.
const MaxRunnersAsked = 1000

// Demand is the queued jobs that need the same labels.
type Demand struct {
	Labels []string
	Jobs   int
	Since  time.Time
}

// Demands lists what the queued jobs need, the longest waiting first.
func (s *Store) Demands(ctx context.Context) ([]Demand, error) {
	return collect(ctx, s.db, func(d *Demand) []any { return []any{decoded(&d.Labels), &d.Jobs, moment{&d.Since}} },
		`SELECT labels, count(*), coalesce(min(nullif(queued_at, 0)), 0) FROM jobs WHERE state = $1 GROUP BY labels ORDER BY min(seq)`, Queued)
}

// WaitsForDisk reports whether a queued job has runners, and a shortage of disk keeps it from each of them.
func (l *Lease) WaitsForDisk(ctx context.Context, j Job) (bool, error) {
	if j.State != Queued {
		return false, nil
	}
	runners, err := l.store.RunnerEntries(ctx, MaxRunnersAsked)
	able := slices.DeleteFunc(runners, func(r RunnerEntry) bool { return !r.PresentAt(time.Now()) || !r.Offers(j.Labels) })
	return len(able) > 0 && !slices.ContainsFunc(able, func(r RunnerEntry) bool { return !r.ShortOfDisk }), err
}

func offers(labels, required []string) bool {
	return !slices.ContainsFunc(required, func(label string) bool { return !slices.Contains(labels, label) })
}
