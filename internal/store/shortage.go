package store

import (
	"context"
	"slices"
)

// maxRunnersAsked bounds a look at the runners. Those that are present come first.
const maxRunnersAsked = 1000

// WaitsForDisk reports whether a queued job has runners, and a shortage of disk keeps it from each of them.
func (l *Lease) WaitsForDisk(ctx context.Context, j Job) (bool, error) {
	if j.State != Queued {
		return false, nil
	}
	runners, err := l.store.RunnerEntries(ctx, maxRunnersAsked)
	able := slices.DeleteFunc(runners, func(r RunnerEntry) bool { return !r.Present() || !offers(r.Labels, j.Labels) })
	return len(able) > 0 && !slices.ContainsFunc(able, func(r RunnerEntry) bool { return !r.ShortOfDisk }), err
}

func offers(labels, required []string) bool {
	return !slices.ContainsFunc(required, func(label string) bool { return !slices.Contains(labels, label) })
}
