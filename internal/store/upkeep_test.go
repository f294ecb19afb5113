package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
)

func oldRowsExpire(p *place) {
	s, ctx := p.open("a"), p.Context()
	events := []Event{push(CommandKeyPrefix + "1")}
	for i := range expiredAtOnce + 1 {
		events = append(events, push(fmt.Sprint("delivery:", i)))
	}
	p.add(s, 1, append(events, push("unhandled"))...)
	l := p.lease(s, 1)
	p.must(l.Handled(ctx, events...))
	p.must(errors.Join(l.SaveLanding(ctx, &land.Landing{ID: "open"}), l.SaveLanding(ctx, &land.Landing{ID: "closed", ClosedAt: time.Now()})))
	_, err := l.SavePack(ctx, strings.NewReader("named by nothing"))
	p.must(err)
	pack, err := l.SavePack(ctx, strings.NewReader("old heads"))
	p.must(err)
	for _, layer := range []int{0, 1, 2, 0, 1} { // each takes the place of those above it
		p.must(l.SavePins(ctx, []repository.Pin{{Ref: "refs/harness/undo/1", Layer: layer, Commit: "c", Pack: pack}}))
	}
	p.must(l.SavePins(ctx, []repository.Pin{{Ref: p.queueJob(l, "j").Ref(), Commit: "c"}})) // stays while its run is unfinished
	p.must(s.SaveBundle(ctx, p.claim(s, false), strings.NewReader("work")))
	stopped := newRun("stopped")
	stopped.Kept, stopped.EndedAt = &run.Work{Branch: "harness/wip/stopped"}, time.Now()
	p.must(l.SaveRun(ctx, stopped))

	type left struct{ events, landings, pins, blobs, woken int }
	for _, step := range []struct {
		after time.Duration
		want  left
	}{
		{0, left{expiredAtOnce + 3, 2, 3, 3, 0}},
		{13 * day, left{expiredAtOnce + 3, 2, 3, 2, 0}},
		{15 * day, left{2, 1, 3, 2, 0}},
		{29 * day, left{2, 1, 3, 2, 0}},
		{31 * day, left{2, 1, 1, 1, 1}},
	} {
		p.must(s.Expire(ctx, time.Now().Add(step.after)))
		require.Equal(p, step.want, left{p.count(s, `events`), p.count(s, `landings`), p.count(s, `pins`), p.count(s, `blobs`), p.count(s, `repos WHERE wake_at > 0`)}, step.after)
	}
}

func aRepositoryIsForgottenWhole(p *place) {
	s, tables := p.openFixture()
	forget := func(state string) bool {
		p.exec(s, `UPDATE repos SET `+state+` WHERE id = 1`)
		forgotten, err := s.Forget(p.Context(), 1)
		p.must(err)
		return forgotten
	}
	require.False(p, forget(`active_at = 1, lease_holder = 'a pass'`))
	require.False(p, forget(fmt.Sprint(`lease_holder = '', active_at = `, millis(time.Now().Add(-29*day)))))
	for _, t := range tables {
		require.Len(p, t.rows, p.count(s, t.name), t.name)
	}

	p.exec(s, `INSERT INTO repos (id, forge, forge_id, name, installation, first_contact, sweep_at) VALUES (2, 'github', $1, 'team/r2', 0, 1, 1)`, repo(2).ID)
	p.exec(s, `INSERT INTO pulls (repo_id, number, record) VALUES (2, 1, '{}')`)
	require.True(p, forget(`active_at = 1`))
	for _, t := range tables {
		if slices.Contains(t.columns, "repo_id") {
			require.Zero(p, p.count(s, t.name+` WHERE repo_id = 1`), t.name)
		}
	}
	require.Zero(p, p.count(s, `trace_pieces`))
	require.Equal(p, 1, p.count(s, `repos JOIN pulls ON repo_id = id`), "another repository stays")
}

func aNewerSchemaIsRefused(p *place) {
	s := p.open("a")
	p.exec(s, `INSERT INTO goose_db_version (version_id, is_applied) VALUES ($1, TRUE)`, s.schema+1)
	require.ErrorContains(p, p.servers[s](p.Context(), nil), "run the newer harness", "a server that is running stops")
	p.must(s.Close())
	_, err := p.tryOpen("a")
	require.ErrorContains(p, err, "run the newer harness")
}

func serversStartTogether(p *place) {
	p.must(errors.Join(together(5, func(i int) error {
		s, err := p.tryOpen(fmt.Sprint(i))
		if err != nil {
			return err
		}
		return s.Close()
	})...))
	require.Equal(p, 1, p.count(p.open("a"), `goose_db_version WHERE version_id = 1`))
}

func aSecondServerIsRefused(p *place) {
	p.open("a")
	_, err := p.tryOpen("b")
	require.ErrorContains(p, err, "another server is using the database")

	link := filepath.Join(p.TempDir(), "link.db")
	p.must(os.Symlink(p.address, link))
	_, err = Open(p.Context(), link)
	require.ErrorContains(p, err, "another server is using the database")
}

// Events are written in pairs, so a copy from the middle of a transaction would have an odd number.
func aBackupIsConsistent(p *place) {
	s := p.open("a")
	p.add(s, 1, push("a"), push("b"))
	var done atomic.Bool
	folder := p.TempDir()
	p.must(errors.Join(together(2, func(role int) (err error) {
		for i := 0; role == 0 && err == nil && !done.Load(); i++ {
			_, err = s.AddEvents(p.Context(), repo(1), push(fmt.Sprint("a", i)), push(fmt.Sprint("b", i)))
		}
		for i := 0; role == 1 && err == nil && i < 3; i++ {
			err = Backup(p.Context(), p.address, filepath.Join(folder, fmt.Sprint(i)))
		}
		done.Store(true)
		return err
	})...))
	for i := range 3 {
		restored := (&place{T: p.T, address: filepath.Join(folder, fmt.Sprint(i))}).open("a")
		events := p.count(restored, `events`)
		require.True(p, events >= 2 && events%2 == 0, events)
		require.Equal(p, 1, p.count(restored, `pragma_integrity_check WHERE integrity_check = 'ok'`))
	}
}

func TestAFaultyDatabaseURLNeverShowsItsPassword(t *testing.T) {
	for _, url := range []string{"postgres://bot:se%cret@127.0.0.1/harness", "postgres://bot:se/cret@127.0.0.1:x/harness", "postgres://bot:secret@127.0.0.1/harness?sslmode=x"} {
		_, err := OpenPostgres(t.Context(), url, "a")
		require.ErrorContains(t, err, "HARNESS_DATABASE_URL")
		require.NotContains(t, err.Error(), "cret")
	}
}
