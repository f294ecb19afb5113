package queue

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentharness/agent-harness/internal/store"
)

// Each queue has workers of its own, so that repositories that are slow or keep failing take none from the others.
const (
	passes   = "passes"
	retries  = "retries"
	overflow = "overflow"
	sweeps   = "sweeps"
	// slowAfter is far longer than a restack takes, even among a hundred others.
	slowAfter = 30 * time.Second
)

// errCrowdedOut ends a pass, and counts as no failure. The repository stays crowded out until it has a pass that is not slow.
var errCrowdedOut = errors.New("too many passes are slow, so this one starts again when there is room")

// lane is the workers of one queue of passes. A pass mostly waits, so there are many.
type lane struct {
	workers   int
	slowAfter time.Duration
	// slow counts the workers that slow passes may keep.
	slow *semaphore.Weighted
}

func newLanes() map[string]*lane {
	newLane := func(workers, slow int) *lane { return &lane{workers, slowAfter, semaphore.NewWeighted(int64(slow))} }
	return map[string]*lane{passes: newLane(96, 64), retries: newLane(16, 8), overflow: newLane(16, 16)}
}

func laneFor(pass store.DuePass) string {
	switch {
	case pass.CrowdedOut:
		return overflow
	case pass.Failures >= store.FailingAfter:
		return retries
	}
	return passes
}

// run stops a pass that turns out to be slow when the slow ones have all the workers that they may.
func (l *lane) run(ctx context.Context, pass func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(l.slowAfter, func() {
		if l.slow.TryAcquire(1) {
			context.AfterFunc(ctx, func() { l.slow.Release(1) })
		} else {
			stop(errCrowdedOut)
		}
	}).Stop()
	err := pass(ctx)
	if errors.Is(context.Cause(ctx), errCrowdedOut) {
		return errCrowdedOut
	}
	return err
}
