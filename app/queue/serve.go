package queue

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

const (
	tickEvery = 200 * time.Millisecond
	// sweepsPerTick spreads out the sweeps that fall due together.
	sweepsPerTick = 16
	// catchUpRepos is how many repositories are seen to at once after the server, or their forge, was away.
	catchUpRepos = 200
	// stopGrace is how long passes may go on once the server is told to stop.
	stopGrace = 10 * time.Second
	// complainEvery keeps a fault that lasts, such as a full disk, from flooding the log.
	complainEvery = time.Minute
	// runnerReturnGrace is how long runners get to report again after the server, or its database, was away.
	runnerReturnGrace = 10 * time.Second
)

// Serve works the queue until ctx ends and the passes under way have stopped.
// It fails if a later version migrates the database meanwhile.
func (q *Queue) Serve(ctx context.Context, work Work) error {
	q.work = work
	working, stop := context.WithCancel(ctx)
	defer stop()
	err := errors.Join(q.store.Resume(ctx, catchUpRepos), q.store.AbandonJobs(ctx))
	if err == nil {
		err = q.river.Start(working)
	}
	if err != nil && ctx.Err() != nil {
		return nil // It was told to stop as it began.
	} else if err != nil {
		return err
	}
	err = q.tick(working)
	stop()
	<-q.river.Stopped()
	if err == nil {
		leaving, giveUp := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
		defer giveUp()
		_ = q.store.AbandonJobs(leaving) // or else their leases run out
	}
	return err
}

// RetryFailing spares the work that failed during a forge's outage the rest of its back-off.
func (q *Queue) RetryFailing(ctx context.Context, kind forge.Kind) error {
	return q.store.RetryFailing(ctx, kind, catchUpRepos)
}

// tick looks for what is due until ctx ends. It runs on every server, so nothing waits for an election after a crash.
func (q *Queue) tick(ctx context.Context) error {
	ticks := time.Tick(tickEvery)
	complaints, schemaChecks := rate.Sometimes{Interval: complainEvery}, rate.Sometimes{Interval: renewEvery}
	var lastGood, steadySince time.Time
	for {
		began := time.Now()
		if began.Sub(lastGood) > renewEvery {
			steadySince = began
		}
		err := errors.Join(q.store.ApplyDeferredWakes(ctx), q.store.QueuePasses(ctx),
			q.store.ExpireJobs(ctx, began.Sub(steadySince) >= runnerReturnGrace), q.store.AnnounceJobs(ctx), q.store.QueueSweeps(ctx, sweepsPerTick))
		schemaChecks.Do(func() { err = errors.Join(err, q.store.CheckSchema(ctx)) })
		switch {
		case errors.Is(err, store.ErrNewerSchema):
			return err
		case err == nil:
			lastGood = began
		case ctx.Err() == nil:
			complaints.Do(func() {
				zerolog.Ctx(ctx).Error().Err(err).Msg("Cannot look for work that is due; this is logged once a minute")
			})
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}
