package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	// From the start of a commit, deliveries gather for longer the more it has. One that comes alone does not wait.
	gapPerArrival = 5 * time.Millisecond
	longestGap    = 25 * time.Millisecond
	maxBatch      = 500
	// commitTimeout is as long as any forge waits for an answer.
	commitTimeout = 10 * time.Second
)

// inbox puts the events that arrive together in one transaction. They then share
// one wait for the disk, and a flood of them takes only one connection.
type inbox struct {
	mu       sync.Mutex
	waiting  []*arrival
	draining bool
}

type arrival struct {
	repo   forge.Repo
	events []Event
	// onlyWakes is set for news that needs no event, and renames nothing.
	onlyWakes bool
	added     bool
	done      chan error
}

// AddEvents stores a repository's new events and the job that handles them, in
// one transaction. It reports whether any was new.
func (s *Store) AddEvents(ctx context.Context, repo forge.Repo, events ...Event) (bool, error) {
	return s.submit(ctx, &arrival{repo: repo, events: events})
}

// Wake asks for a pass over a known repository, for news that needs no event.
func (s *Store) Wake(ctx context.Context, repo forge.Repo) error {
	_, err := s.submit(ctx, &arrival{repo: repo, onlyWakes: true})
	return err
}

func (s *Store) submit(ctx context.Context, a *arrival) (added bool, err error) {
	a.done = make(chan error, 1)
	s.inbox.mu.Lock()
	s.inbox.waiting = append(s.inbox.waiting, a)
	if !s.inbox.draining {
		s.inbox.draining = true
		go s.drainInbox()
	}
	s.inbox.mu.Unlock()
	select {
	case err := <-a.done:
		return a.added && err == nil, err
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

func (s *Store) drainInbox() {
	for in := &s.inbox; ; {
		in.mu.Lock()
		batch := slices.Clone(in.waiting[:min(len(in.waiting), maxBatch)])
		in.waiting, in.draining = slices.Delete(in.waiting, 0, len(batch)), len(batch) > 0
		in.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		next := time.Now().Add(min(time.Duration(len(batch))*gapPerArrival, longestGap))
		s.storeBatch(batch)
		time.Sleep(max(time.Until(next), gapPerArrival))
	}
}

func (s *Store) storeBatch(batch []*arrival) {
	// All servers add events and repositories in one order.
	slices.SortStableFunc(batch, func(a, b *arrival) int {
		return cmp.Or(cmp.Compare(a.repo.Forge, b.repo.Forge), cmp.Compare(a.repo.ID, b.repo.ID))
	})
	ctx, giveUp := context.WithTimeout(context.Background(), commitTimeout)
	err := s.storeArrivals(ctx, batch...)
	giveUp()
	if err != nil && len(batch) > 1 {
		s.storeEach(batch, err)
		return
	}
	for _, a := range batch {
		a.done <- err
	}
}

// storeEach keeps one arrival's fault from being the others'. It has time of its own, since the batch may have used up
// all of that. An event is worth storing even after its forge has hung up, for none sends it again by itself.
func (s *Store) storeEach(batch []*arrival, batchErr error) {
	ctx, giveUp := context.WithTimeout(context.Background(), commitTimeout)
	defer giveUp()
	for _, a := range batch {
		err := batchErr
		if ctx.Err() == nil {
			err = s.storeArrivals(ctx, a)
		}
		a.done <- err
	}
}
