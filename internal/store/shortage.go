package store

import (
	"context"
	"slices"
	"time"
)

// MaxRunnersAsked bounds a look at the runners. Those that are present come first.
const MaxRunnersAsked = 1000

// Demand is the queued jobs that need the same labels.
type Demand struct {
	Labels []string
	Jobs   int
	Since  time.Time
}

// Demands lists those that have waited longest first.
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
