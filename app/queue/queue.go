// Package queue decides when each repository gets a pass or a sweep, and runs them on River's workers.
//
// What is owed is in the store's rows. A job of River only names a repository, so it may be lost or doubled.
// Timers, retries and leases are ours, since River's belong to a job, not to a repository; docs/architecture.md has the other reasons.
//
// It is a part of the program, and no API.
package queue

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/store"
)

// Work is what the queue calls.
type Work struct {
	// Pass is retried with back-off until it succeeds. It asks for a later one with its lease's WakeBy.
	Pass func(context.Context, *store.Lease) error
	// Sweep returns how far it got, and when the next is due.
	Sweep func(context.Context, store.Repo) (store.Cursor, time.Time)
}

// Queue is one server's share of the work.
type Queue struct {
	throttle
	store *store.Store
	river *river.Client[*sql.Tx]
	lanes map[string]*lane
	work  Work
}

type passArgs struct{ Repo int64 }

func (passArgs) Kind() string { return "pass" }

type sweepArgs store.DueSweep

func (sweepArgs) Kind() string { return "sweep" }

// Attach gives a store its queue, which takes jobs at once and works them in Serve.
func Attach(ctx context.Context, db *store.Store) (q *Queue, err error) {
	q = &Queue{store: db, lanes: newLanes()}
	queues := map[string]river.QueueConfig{sweeps: {MaxWorkers: 16}}
	for name, lane := range q.lanes {
		queues[name] = river.QueueConfig{MaxWorkers: lane.workers}
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(q.pass))
	river.AddWorker(workers, river.WorkFunc(q.sweep))
	q.river, err = river.NewClient(db.RiverDriver(), &river.Config{
		Workers:                     workers,
		Queues:                      queues,
		Logger:                      riverLogger(ctx),
		FetchCooldown:               5 * time.Millisecond,
		FetchPollInterval:           500 * time.Millisecond,
		JobTimeout:                  passTimeout,
		MaxAttempts:                 1,
		SoftStopTimeout:             stopGrace,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
	})
	db.Queue = q
	return q, err
}

// riverLogger passes on only errors, and few of those: a failed pass is logged where it ends.
func riverLogger(ctx context.Context) *slog.Logger {
	whileServing := zerolog.HookFunc(func(event *zerolog.Event, _ zerolog.Level, _ string) {
		if ctx.Err() != nil {
			event.Discard() // River takes its own cancellation for a fault
		}
	})
	few := &zerolog.BurstSampler{Burst: 3, Period: complainEvery}
	return slog.New(zerolog.NewSlogHandler(zerolog.Ctx(ctx).Level(zerolog.ErrorLevel).Sample(few).Hook(whileServing)))
}

// AddPasses implements store.Queue.
func (q *Queue) AddPasses(ctx context.Context, tx *sql.Tx, due []store.DuePass) error {
	jobs := make([]river.InsertManyParams, len(due))
	for i, pass := range due {
		jobs[i] = river.InsertManyParams{Args: passArgs{pass.Repo}, InsertOpts: &river.InsertOpts{Queue: laneFor(pass)}}
	}
	_, err := q.river.InsertManyTx(ctx, tx, jobs)
	return err
}

// AddSweeps implements store.Queue.
func (q *Queue) AddSweeps(ctx context.Context, tx *sql.Tx, due []store.DueSweep) error {
	jobs := make([]river.InsertManyParams, len(due))
	for i, sweep := range due {
		jobs[i] = river.InsertManyParams{Args: sweepArgs(sweep), InsertOpts: &river.InsertOpts{Queue: sweeps}}
	}
	_, err := q.river.InsertManyTx(ctx, tx, jobs)
	return err
}
