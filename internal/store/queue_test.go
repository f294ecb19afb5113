package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func anEventIsStoredOnce(p *place) {
	s := p.open("a")
	require.True(p, p.add(s, 1, push("b"), push("a"), push("b")))
	require.False(p, p.add(s, 1, push("a")))
	require.True(p, p.add(s, 2, push("a")))

	renamed := repo(1)
	renamed.Name, renamed.Installation = "team/renamed", 0
	_, err := s.AddEvents(p.Context(), renamed)
	p.must(err)
	known, err := s.ReposOn(p.Context(), "github")
	p.must(err)
	renamed.Installation = repo(1).Installation
	require.ElementsMatch(p, []forge.Repo{renamed, repo(2)}, known)

	l := p.lease(s, 1)
	events, err := l.Events(p.Context())
	p.must(err)
	require.Equal(p, []Event{push("b"), push("a")}, events)
	p.must(l.Handled(p.Context(), events...))
	require.False(p, p.add(s, 1, push("a")))
}

func aBatchKeepsItsArrivalsApart(p *place) {
	s := p.open("a")
	p.add(s, 1, push("old"))
	p.add(s, 2)
	renamed, elsewhere := repo(1), repo(1)
	renamed.Name, elsewhere.Forge = "team/renamed", "gitlab"
	odd := push(`"quoted" \u0000 <é> 😀`)
	odd.Push.Head = "\x00"
	batch := []*arrival{
		{repo: repo(1), events: []Event{push("old")}},
		{repo: renamed, events: []Event{push("z"), odd, push("10")}},
		{repo: repo(1), events: []Event{push("z")}},
		{repo: repo(2)},
		{repo: repo(3), events: []Event{push("z")}},
		{repo: elsewhere, events: []Event{push("z")}},
	}
	p.must(s.storeArrivals(p.Context(), batch...))
	for i, added := range []bool{false, true, false, false, true, true} {
		require.Equal(p, added, batch[i].added, i)
	}
	require.Equal(p, 3, p.count(s, `river_job`))
	require.Equal(p, 1, p.count(s, `repos WHERE NOT wanted`))

	l := &Lease{store: s, Repo: Repo{Key: 1}}
	events, err := l.Events(p.Context())
	p.must(err)
	require.Equal(p, []Event{push("old"), push("z"), odd, push("10")}, events)
	p.must(l.Handled(p.Context(), events...))
	require.Equal(p, 2, p.count(s, `events WHERE payload IS NOT NULL`))
}

func eventsThatArriveTogetherAreAllHandled(p *place) {
	s := p.open("a")
	p.serve(s, handleAll)
	var added atomic.Int64
	p.must(errors.Join(together(120, func(i int) error {
		isNew, err := s.AddEvents(p.Context(), repo(i%3), push(fmt.Sprint(i%60)))
		if isNew {
			added.Add(1)
		}
		return err
	})...))
	p.untilIdle(s)
	require.EqualValues(p, 60, added.Load())
	require.Equal(p, 60, p.count(s, `events WHERE payload IS NULL`))
}

func aBusyRepositoryHasOneJob(p *place) {
	s := p.open("a")
	for i := range 20 {
		p.add(s, 1, push(fmt.Sprint(i)))
	}
	require.Equal(p, 1, p.count(s, `river_job`))

	p.add(s, 2)
	p.exec(s, `UPDATE repos SET failures = $1`, FailingAfter)
	p.add(s, 2, push("a"))
	require.Equal(p, 1, p.count(s, `river_job WHERE queue = 'retries'`))
}

func oddTextIsStored(p *place) {
	const odd = "nul \x00 and \xff"
	s := p.open("a")
	require.True(p, p.add(s, 1, push(odd)))
	p.serve(s, func(ctx context.Context, l *Lease) error { return errors.Join(handleAll(ctx, l), errors.New(odd)) })
	p.until("the failure is stored", func() bool { return p.count(s, `repos WHERE last_error LIKE 'nul % and %'`) == 1 })
	require.Equal(p, 1, p.count(s, `events WHERE payload IS NULL`))
	_, err := s.JobSource(p.Context(), Ticket{Job: odd})
	require.ErrorIs(p, err, ErrLeaseLost)
}

func aFailedPassIsRetried(p *place) {
	s := p.open("a")
	failures := make(chan int, 10)
	p.serve(s, func(_ context.Context, l *Lease) error {
		failures <- l.Repo.Failures
		switch l.Repo.Failures {
		case 0:
			return errors.New("the forge is down")
		case 1:
			panic("a bug")
		}
		return nil
	})
	p.add(s, 1, push("a"))
	p.untilIdle(s)
	require.Equal(p, []int{0, 1, 2}, []int{<-failures, <-failures, <-failures})
	require.Zero(p, p.count(s, `repos WHERE failures > 0`))
}

func aLostLeaseWritesNothing(p *place) {
	s := p.open("a")
	p.serve(s, handleAll)
	p.add(s, 1)
	p.untilIdle(s)
	paused := p.lease(s, 1)
	p.add(s, 1, push("a"))
	p.must(paused.Check(p.Context()))

	p.exec(s, `UPDATE repos SET lease_until = $1`, now()-1)
	p.untilIdle(s)
	require.Zero(p, p.count(s, `events WHERE payload IS NOT NULL`))
	require.ErrorIs(p, paused.Check(p.Context()), ErrLeaseLost)
	require.ErrorIs(p, paused.SetSyncAt(p.Context(), time.Now()), ErrLeaseLost)
	p.must(paused.Release(p.Context(), Outcome{Err: errors.New("too late")}))
	require.Zero(p, p.count(s, `repos WHERE sync_at <> 0 OR last_error <> ''`))
}

func aLostQueueJobIsMadeUpFor(p *place) {
	s := p.open("a")
	p.add(s, 1, push("a"))
	p.exec(s, `DELETE FROM river_job`)
	p.must(s.QueuePasses(p.Context()))
	require.Zero(p, p.count(s, `river_job`), "the queue is trusted for a while")
	require.Zero(p, p.count(s, `repos WHERE lease_until <> 0`), "nobody holds a lease")
	p.exec(s, `UPDATE repos SET queue_at = $1`, now()-1)
	p.must(s.QueuePasses(p.Context()))
	require.Equal(p, 1, p.count(s, `river_job`))
}

func aRestartResumesAtOnce(p *place) {
	dead := p.open("a")
	p.add(dead, 1, push("a"))
	p.queueJob(p.lease(dead, 2), "j")
	p.claim(dead, true)
	p.lease(dead, 1)
	p.exec(dead, `UPDATE repos SET lease_until = $1`, time.Now().Add(time.Hour).UnixMilli())
	p.exec(dead, `UPDATE jobs SET lease_until = $1`, time.Now().Add(time.Hour).UnixMilli())
	p.must(dead.Close())

	s := p.open("a")
	p.serve(s, handleAll)
	p.until("the event is handled", func() bool { return p.count(s, `events WHERE payload IS NULL`) == 1 })
	p.until("the job is back, with no attempt spent", func() bool { return p.count(s, `jobs WHERE state = 'queued' AND attempts = 0`) == 1 })
}

func aRestartLeavesOtherServersAlone(p *place) {
	a := p.open("a")
	l := p.lease(a, 1)
	p.queueJob(l, "j")
	ticket := p.claim(a, true)

	b := p.open("b")
	p.must(errors.Join(b.Resume(p.Context(), 1), b.AbandonJobs(p.Context())))
	require.Zero(p, p.count(a, `repos WHERE wanted`))
	p.must(l.Renew(p.Context()))
	_, err := a.JobSource(p.Context(), ticket)
	p.must(err)
}

func aSweepIsMadeOnce(p *place) {
	s := p.open("a")
	p.add(s, 1)
	for range 3 {
		p.exec(s, `UPDATE repos SET sweep_at = 1`)
		p.must(s.QueueSweeps(p.Context(), 1))
	}
	queued, err := collect(p.Context(), s.db, scalar[int64], `SELECT sweeps FROM repos, river_job`)
	p.must(err)
	require.Len(p, queued, 3)
	swept := 0
	for _, number := range queued {
		sweep, err := s.BeginSweep(p.Context(), DueSweep{Repo: 1, Number: number})
		p.must(err)
		if sweep != nil {
			swept++
			p.must(sweep.End(p.Context(), Cursor{}, time.Now().Add(time.Hour)))
		}
	}
	require.Equal(p, 1, swept)

	due := func() int { return p.count(s, fmt.Sprint(`repos WHERE sweep_at <= `, now())) }
	p.add(s, 1, push("a"))
	require.Zero(p, due())
	p.exec(s, `UPDATE repos SET active_at = 1`)
	p.add(s, 1, push("b"))
	require.Equal(p, 1, due(), "an idle repository that has news is swept at once")
}

func serversNeverShareARepository(p *place) {
	servers := []*Store{p.open("a"), p.open("b"), p.open("c")}
	var inPass [5]atomic.Int64
	var overlaps atomic.Int64
	for _, s := range servers {
		p.serve(s, func(ctx context.Context, l *Lease) error {
			in := &inPass[l.Repo.ID-repo(0).ID]
			defer in.Add(-1)
			if in.Add(1) > 1 {
				overlaps.Add(1)
			}
			return handleAll(ctx, l)
		})
	}
	p.must(errors.Join(together(10, func(i int) (err error) {
		for j := 0; j < 30 && err == nil; j++ {
			_, err = servers[j%3].AddEvents(p.Context(), repo(i%5), push(fmt.Sprint(i, j)))
		}
		return err
	})...))
	p.untilIdle(servers[0])
	require.Zero(p, overlaps.Load())
	require.Equal(p, 300, p.count(servers[0], `events WHERE payload IS NULL`))
}

func aFrozenServerHoldsUpNoDelivery(p *place) {
	s, frozen := p.open("a"), p.open("b")
	p.add(s, 1)
	p.add(s, 2)
	p.exec(s, `INSERT INTO landings (repo_id, id, closed_at, record) VALUES (1, 'open', 0, '{}')`)
	tx, err := frozen.db.BeginTx(p.Context(), nil)
	p.must(err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.ExecContext(p.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0; UPDATE repos SET wanted = FALSE WHERE id = 1`)
	p.must(err)

	command := Event{Key: CommandKeyPrefix + "1", Event: forge.Event{Comment: &forge.Comment{ID: 1}}}
	require.True(p, p.add(s, 1, push("a")))
	require.True(p, p.add(s, 1, command))
	require.False(p, p.add(s, 1, command))
	require.True(p, p.add(s, 2, push("a")))
	p.must(s.Wake(p.Context(), repo(1)))
	p.must(s.ApplyDeferredWakes(p.Context()))
	require.Equal(p, 3, p.count(s, `deferred_wakes`))
	require.Equal(p, 1, p.count(s, `river_job`))

	// A command does not wait for the end of a back-off, however it came in.
	p.must(tx.Rollback())
	p.exec(s, `UPDATE repos SET failures = $1 WHERE id = 1`, FailingAfter)
	for s.Queue.BookNews(1, FailingAfter, false) == 0 {
		continue
	}
	p.must(s.ApplyDeferredWakes(p.Context()))
	require.Equal(p, 2, p.count(s, `river_job`))

	p.exec(s, `INSERT INTO deferred_wakes (repo_id, commanded) VALUES (2, FALSE)`)
	p.serve(s, handleAll)
	p.untilIdle(s)
	require.Equal(p, 3, p.count(s, `events WHERE payload IS NULL`))
	require.Zero(p, p.count(s, `deferred_wakes`))
}

func aFrozenServerHoldsUpNoRenameOrRepetition(p *place) {
	s, frozen := p.open("a"), p.open("b")
	p.add(s, 1, push("a"))
	tx, err := frozen.db.BeginTx(p.Context(), nil)
	p.must(err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.ExecContext(p.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0; UPDATE repos SET wanted = FALSE; UPDATE events SET payload = NULL`)
	p.must(err)

	require.False(p, p.add(s, 1, push("a")))
	renamed := repo(1)
	renamed.Name, renamed.Installation = "team/renamed", 0
	added, err := s.AddEvents(p.Context(), renamed, push("b"))
	p.must(err)
	require.True(p, added)
	renamed.Name, renamed.Installation = "other/moved", 7
	_, err = s.AddEvents(p.Context(), renamed)
	p.must(err)
	require.True(p, p.add(s, 1, push("c")), "a late delivery has the old name")

	p.must(tx.Commit())
	p.must(s.ApplyDeferredWakes(p.Context()))
	repos, err := s.ReposOn(p.Context(), renamed.Forge)
	p.must(err)
	require.Equal(p, []forge.Repo{renamed}, repos)
	require.Equal(p, 1, p.count(s, `repos WHERE wanted`))
	require.Equal(p, 2, p.count(s, `events WHERE payload IS NOT NULL`))
}

func aLastingFaultIsLoggedOnce(p *place) {
	s := p.open("a")
	var log testenv.LogBuffer
	p.serveWith(zerolog.New(&log).WithContext(p.Context()), s, handleAll)
	p.add(s, 1, push("a"))
	p.untilIdle(s)
	p.exec(s, `ALTER TABLE jobs RENAME TO away`)
	p.until("it is logged", func() bool { return strings.Count(log.String(), "Cannot look for work") > 0 })
	for range 3 { // each takes a tick, which fails
		p.exec(s, `UPDATE repos SET wake_at = 1`)
		p.until("the next tick", func() bool { return p.count(s, `repos WHERE wake_at = 0`) == 1 })
	}
	require.Equal(p, 1, strings.Count(log.String(), "Cannot look for work"))
}

func busyRepositoriesWaitAndOthersDoNot(p *place) {
	s := p.open("a")
	p.add(s, 1)
	for s.Queue.BookPass(1) < time.Hour {
		continue
	}
	for i := range 2*handledAtOnce + 1 {
		p.exec(s, `INSERT INTO events (repo_id, key, payload, received_at) VALUES (1, $1, '{}', 1)`, fmt.Sprint(i))
	}
	p.add(s, 1, push("a"))
	require.Zero(p, p.count(s, `river_job`), "it holds no worker while it waits")
	p.add(s, 2, push("a"))
	require.Equal(p, 1, p.count(s, `river_job`))

	p.serve(s, handleAll)
	p.exec(s, `UPDATE repos SET queue_at = 1 WHERE id = 1`)
	p.untilIdle(s)
	require.Zero(p, p.count(s, `events WHERE payload IS NOT NULL`))
}

func newsRarelyCutsABackOffShort(p *place) {
	s := p.open("a")
	const earlyRetryBurst, newsWaitWhileFailing = 5, time.Minute
	p.add(s, 1)
	p.exec(s, `UPDATE repos SET failures = 20`)
	made := 0
	for i := range 2 * earlyRetryBurst {
		p.add(s, 1, push(fmt.Sprint(i)))
		l, err := s.TakeLease(p.Context(), 1)
		p.must(err)
		if l != nil {
			made++
			p.must(l.Release(p.Context(), Outcome{Err: errors.New("the forge refuses"), RetryAt: time.Now().Add(time.Hour)}))
		}
	}
	require.Equal(p, earlyRetryBurst, made)
	require.Equal(p, 1, p.count(s, fmt.Sprint(`repos WHERE wake_at BETWEEN 1 AND `, millis(time.Now().Add(newsWaitWhileFailing)))))

	p.add(s, 1, Event{Key: CommandKeyPrefix + "1", Event: forge.Event{Comment: &forge.Comment{ID: 1}}})
	require.Equal(p, 1, p.count(s, `repos WHERE wanted`), "a command does not wait")
	p.serve(s, func(ctx context.Context, l *Lease) error {
		return errors.Join(handleAll(ctx, l), l.AddEvents(ctx, push("during the pass")))
	})
	p.untilIdle(s)
	require.Zero(p, p.count(s, `events WHERE payload IS NOT NULL`), "nor does news, once a pass has succeeded")
}

func checksWakeOnlyARepositoryThatIsLanding(p *place) {
	s := p.open("a")
	p.add(s, 1)
	p.add(s, 2)
	p.exec(s, `INSERT INTO landings (repo_id, id, closed_at, record) VALUES (1, 'open', 0, '{}'), (2, 'ended', 1, '{}')`)
	for i, n := range []int{1, 1, 2, 3} {
		nameless := forge.Repo{Forge: "github", ID: repo(n).ID}
		waiters, err := s.VerdictWaiters(p.Context(), nameless)
		p.must(err)
		require.Equal(p, Waiters{Landing: i == 0}, waiters, i)
		if waiters.Landing {
			p.must(s.Wake(p.Context(), nameless))
		}
	}
	require.Equal(p, 1, p.count(s, `repos WHERE wanted AND name = 'team/r1'`))
	require.Equal(p, 1, p.count(s, `river_job`))
}

func watchesAreKeptByRepository(p *place) {
	s := p.open("a")
	p.add(s, 1)
	p.add(s, 2)
	l := p.lease(s, 1)
	first, second := &watch.Watch{Pull: 1}, &watch.Watch{Pull: 2}
	p.must(l.SaveWatches(p.Context(), first, second))
	second.Round++
	p.must(errors.Join(l.SaveWatches(p.Context(), second), l.DeleteWatches(p.Context(), first)))
	stored, err := l.Watches(p.Context())
	p.must(err)
	require.Equal(p, []*watch.Watch{second}, stored)
	for n, want := range map[int]bool{1: true, 2: false} {
		waiters, err := s.VerdictWaiters(p.Context(), repo(n))
		p.must(err)
		require.Equal(p, want, waiters.Watch)
	}
}

// In the first schema, lease_until also said when a pass that had no lease yet was to be queued.
func theFirstSchemasPassesAreCarriedOver(p *place) {
	later := millis(time.Now().Add(time.Hour))
	s, _ := p.openFixture(`UPDATE repos SET wake_at = 0`, fmt.Sprintf(`INSERT INTO repos (id, forge, forge_id, name, installation, first_contact, sweep_at, wanted, lease_holder, lease_until) VALUES
		(2, 'github', 2, 'held', 0, 1, 1, TRUE, 'a pass', %d), (3, 'github', 3, 'throttled', 0, 1, 1, TRUE, '', %[1]d),
		(4, 'github', 4, 'resumed', 0, 1, 1, FALSE, '', 1), (5, 'github', 5, 'dropped', 0, 1, 1, FALSE, 'a pass', 2)`, later))
	names := func(where string) []string {
		found, err := collect(p.Context(), s.db, scalar[string], `SELECT name FROM repos WHERE `+where+` ORDER BY id`)
		p.must(err)
		return found
	}
	require.Equal(p, []string{"held", "dropped"}, names(`lease_until <> 0`))
	p.exec(s, `DELETE FROM river_job`)
	p.must(s.QueuePasses(p.Context()))
	require.Equal(p, []string{"resumed", "dropped"}, names(`id IN (SELECT CAST(args ->> 'Repo' AS BIGINT) FROM river_job)`))
	require.Equal(p, []string{"throttled"}, names(fmt.Sprint(`wanted AND queue_at = `, later)))
	require.Equal(p, []string{"held"}, names(fmt.Sprint(`lease_until = `, later)))
}
