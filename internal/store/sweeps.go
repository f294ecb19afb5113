package store

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/agentharness/agent-harness/internal/lib/pause"
)

const (
	sweepsPerTick = 16
	// activeFor is how long a repository counts as active after an event.
	activeFor = time.Hour
)

// sweepArgs has the sweep's number, so that one which was queued twice is made once.
type sweepArgs struct{ Repo, Number int64 }

func (sweepArgs) Kind() string { return "sweep" }

// queueSweeps queues those whose time has come. Each is due again after a lease's time, unless a server is making it.
func (s *Store) queueSweeps(ctx context.Context) error {
	if due, err := collect(ctx, s.db, scalar[int64], `SELECT id FROM repos WHERE sweep_at <= $1 LIMIT 1`, now()); len(due) == 0 {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		due, err := collect(ctx, tx, func(job *river.InsertManyParams) []any {
			args := &sweepArgs{}
			*job = river.InsertManyParams{Args: args, InsertOpts: &river.InsertOpts{Queue: sweeps}}
			return []any{&args.Repo, &args.Number}
		}, `UPDATE repos SET sweep_at = $2 WHERE id IN (SELECT id FROM repos WHERE sweep_at <= $1 ORDER BY sweep_at LIMIT $3`+s.dialect.skipLocked+`)
			RETURNING id, sweeps`, now(), leaseEnd(), sweepsPerTick)
		if len(due) > 0 && err == nil {
			_, err = s.queue.InsertManyTx(ctx, tx, due)
		}
		return err
	})
}

func (s *Store) sweep(ctx context.Context, job *river.Job[sweepArgs]) error {
	key, number := job.Args.Repo, job.Args.Number
	taken, err := changed(ctx, s.db, `UPDATE repos SET sweeps = sweeps + 1, sweep_at = $3 WHERE id = $1 AND sweeps = $2`, key, number, leaseEnd())
	if !taken {
		return err
	}
	repo, err := s.repo(ctx, key)
	if err != nil {
		return err
	}
	sweeping, stop := context.WithTimeout(ctx, sweepTimeout)
	defer stop()
	var keeper sync.WaitGroup
	keeper.Go(func() {
		for pause.For(sweeping, renewEvery) {
			_, _ = s.db.ExecContext(ctx, `UPDATE repos SET sweep_at = $3 WHERE id = $1 AND sweeps = $2`, key, number+1, leaseEnd()) // at worst, it is made twice
		}
	})
	cursor, next := s.work.Sweep(sweeping, repo)
	stop()
	keeper.Wait()
	_, err = s.db.ExecContext(ctx, `UPDATE repos SET sweep_cursor = $3, sweep_at = $4 WHERE id = $1 AND sweeps = $2`, key, number+1, encode(cursor), millis(next))
	return err
}

// Peers counts the repositories that share a repository's rate limit and that,
// like it, are active or are not. It is one of them.
func (s *Store) Peers(ctx context.Context, repo Repo) (peers int, err error) {
	side := `active_at <= $3`
	if time.Since(repo.ActiveAt) < activeFor {
		side = `active_at > $3`
	}
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM repos WHERE forge = $1 AND installation = $2 AND `+side,
		repo.Forge, repo.Installation, millis(time.Now().Add(-activeFor))).Scan(&peers)
	return peers, err
}
