package queue

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/store"
)

const (
	passTimeout  = 30 * time.Minute // the first fetch of a huge repository
	sweepTimeout = 5 * time.Minute
	renewEvery   = store.LeaseTime / 4
	firstRetry   = 250 * time.Millisecond
	// longestBackoff is where the waits between a repository's passes stop growing.
	longestBackoff = 5 * time.Minute
)

// pass does nothing if none is owed, or another is under way. A pass that fails is no error of its job.
func (q *Queue) pass(ctx context.Context, job *river.Job[passArgs]) (err error) {
	began := time.Now()
	lease, err := q.store.TakeLease(ctx, job.Args.Repo)
	if lease == nil {
		return err
	}
	held, stop := keepRenewed(ctx, lease.Renew)
	outcome := errors.New("the pass panicked")
	defer func() {
		stop()
		releasing, giveUp := context.WithTimeout(context.WithoutCancel(ctx), store.LeaseTime)
		defer giveUp()
		for {
			err = release(releasing, lease, outcome, time.Since(began))
			if err == nil || !pause.For(releasing, time.Second) || ctx.Err() != nil {
				return
			}
		}
	}()
	outcome = q.lanes[job.Queue].run(held, func(ctx context.Context) error { return q.work.Pass(ctx, lease) })
	return nil
}

// release ends a lease, and says when the repository's next pass is due.
func release(ctx context.Context, lease *store.Lease, outcome error, took time.Duration) error {
	if errors.Is(outcome, errCrowdedOut) {
		return lease.CrowdOut(ctx)
	}
	// News that came during this pass may have been put off, as for a repository that still fails.
	recovered := outcome == nil && lease.Repo.Failures >= store.FailingAfter
	return lease.Release(ctx, store.Outcome{Err: outcome, RetryAt: time.Now().Add(retryWait(lease.Repo.Failures, outcome)),
		Slow: took >= slowAfter, PassAgain: recovered})
}

// retryWait goes by the repository's failures, so that new events do not reset it.
func retryWait(failures int, cause error) time.Duration {
	wait := min(firstRetry<<min(failures, 16), longestBackoff)
	if limit, ok := errors.AsType[*forge.RateLimitError](cause); ok {
		return max(time.Until(limit.Until), wait)
	}
	return wait
}

// NextLook is when to look again for something that is due at a time. Once that is past, each wait is as long as the delay so far.
func NextLook(due time.Time) time.Time {
	if late := time.Since(due); late >= 0 {
		return time.Now().Add(min(max(late, time.Second/2), longestBackoff))
	}
	return due
}

func (q *Queue) sweep(ctx context.Context, job *river.Job[sweepArgs]) error {
	sweep, err := q.store.BeginSweep(ctx, store.DueSweep(job.Args))
	if sweep == nil {
		return err
	}
	limited, giveUp := context.WithTimeout(ctx, sweepTimeout)
	defer giveUp()
	held, stop := keepRenewed(limited, sweep.Renew)
	cursor, next := q.work.Sweep(held, sweep.Repo)
	stop()
	return sweep.End(ctx, cursor, next)
}

// keepRenewed returns a context that ends once a lease is lost, or may be. After stop, no renewal is under way.
func keepRenewed(ctx context.Context, renew func(context.Context) error) (held context.Context, stop func()) {
	held, end := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		expiry := time.AfterFunc(store.LeaseTime, func() { end(store.ErrLeaseLost) })
		defer expiry.Stop()
		for pause.For(held, renewEvery) {
			asked := time.Now()
			if err := renew(held); err == nil {
				expiry.Reset(store.LeaseTime - time.Since(asked))
			} else if errors.Is(err, store.ErrLeaseLost) {
				end(err)
			}
		}
	}()
	return held, func() { end(nil); <-stopped }
}
