package queue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// internal/store tests the rest of the queue, since that takes its rows.

func TestRetryWait(t *testing.T) {
	failed := errors.New("failed")
	require.Equal(t, 2*time.Second, retryWait(3, failed))
	require.Equal(t, longestBackoff, retryWait(1000, failed))
	require.Greater(t, retryWait(0, errors.Join(failed, &forge.RateLimitError{Until: time.Now().Add(time.Hour)})), 50*time.Minute)
}

func TestWaitsGrowOnceTheirTimeHasCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for from, wait := range map[time.Duration]time.Duration{time.Hour: time.Hour, 0: time.Second / 2, -time.Minute: time.Minute, -24 * time.Hour: longestBackoff} {
			require.Equal(t, wait, time.Until(NextLook(time.Now().Add(from))), from)
		}
	})
}

func TestWorkEndsOnceItsLeaseMayBeLost(t *testing.T) {
	for name, c := range map[string]struct {
		answer error
		lasts  time.Duration
		cause  error
	}{
		"renewed":              {nil, time.Hour, context.DeadlineExceeded},
		"taken by another":     {store.ErrLeaseLost, renewEvery, store.ErrLeaseLost},
		"the database is away": {sql.ErrConnDone, store.LeaseTime, store.ErrLeaseLost},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, giveUp := context.WithTimeout(t.Context(), time.Hour)
			defer giveUp()
			began := time.Now()
			held, stop := keepRenewed(ctx, func(context.Context) error { return c.answer })
			defer stop()
			<-held.Done()
			require.Equal(t, c.lasts, time.Since(began), name)
			require.ErrorIs(t, context.Cause(held), c.cause, name)
		})
	}
}

func TestHungPassesLeaveWorkersForTheOthers(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "queue.db")
		db, err := store.Open(t.Context(), path)
		require.NoError(t, err)
		hungPassesLeaveWorkers(t, db, "sqlite", path+"?_pragma=busy_timeout(10000)")
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		url := testenv.StartPostgres(t).NewDatabase(t)
		db, err := store.OpenPostgres(t.Context(), url, "a")
		require.NoError(t, err)
		hungPassesLeaveWorkers(t, db, "pgx", url)
	})
}

func hungPassesLeaveWorkers(t *testing.T, db *store.Store, driver, address string) {
	const kept, quick = 64, 1000
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	rows, err := sql.Open(driver, address)
	require.NoError(t, err)
	defer rows.Close()
	count := func(from string) (n int) {
		require.NoError(t, rows.QueryRowContext(t.Context(), `SELECT count(*) FROM `+from).Scan(&n))
		return n
	}
	until := func(what string, happened func() bool) {
		require.Eventually(t, happened, time.Minute, 20*time.Millisecond, what)
	}
	add := func(id int) error {
		_, err := db.AddEvents(t.Context(), forge.Repo{ID: int64(id)}, store.Event{Key: "a"})
		return err
	}

	q, err := Attach(t.Context(), db)
	require.NoError(t, err)
	hung := q.lanes[passes].workers + 4
	q.lanes[passes].slowAfter = 100 * time.Millisecond
	var adding, serving errgroup.Group
	for id := range hung {
		adding.Go(func() error { return add(id) })
	}
	require.NoError(t, errors.Join(adding.Wait(), add(quick)))

	mended, mend := context.WithCancel(t.Context())
	defer mend()
	work := Work{
		Sweep: func(context.Context, store.Repo) (store.Cursor, time.Time) {
			return store.Cursor{Idle: 1}, time.Now().Add(time.Hour)
		},
		Pass: func(ctx context.Context, l *store.Lease) error {
			if l.Repo.ID == quick {
				ctx = context.WithoutCancel(ctx) // on a busy machine it counts as slow too
			} else {
				select {
				case <-mended.Done():
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return l.Handled(ctx, store.Event{Key: "a"})
		},
	}
	serving.Go(func() error { return q.Serve(t.Context(), work) })
	t.Cleanup(func() { require.NoError(t, serving.Wait()) })
	until("the last in the queue is served", func() bool { return count(`events WHERE payload IS NULL`) == 1 })
	until("the rest have made room", func() bool {
		return count(fmt.Sprint(`repos WHERE crowded_out AND forge_id <> `, quick)) == hung-kept
	})
	require.GreaterOrEqual(t, count(`river_job WHERE queue = 'overflow'`), hung-kept)
	require.Zero(t, count(`repos WHERE failures > 0`))

	mend()
	until("it is idle", func() bool { idle, err := db.Idle(t.Context()); return idle && err == nil })
	require.Zero(t, count(`events WHERE payload IS NOT NULL`))
	until("their places are free again", func() bool { return q.lanes[passes].slow.TryAcquire(kept) })
}
