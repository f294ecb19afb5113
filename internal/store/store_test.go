package store

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// patience only ends a test that is stuck.
const patience = time.Minute

// checks hold on either database.
var checks = []func(*place){
	anEventIsStoredOnce, aBatchKeepsItsArrivalsApart, eventsThatArriveTogetherAreAllHandled, aBusyRepositoryHasOneJob, busyRepositoriesWaitAndOthersDoNot, oddTextIsStored,
	aFailedPassIsRetried, aLostLeaseWritesNothing, aLostQueueJobIsMadeUpFor, aRestartResumesAtOnce, aSweepIsMadeOnce,
	newsRarelyCutsABackOffShort, checksWakeOnlyARepositoryThatIsLanding, watchesAreKeptByRepository, theFirstSchemasPassesAreCarriedOver,
	aJobGoesToOneRunner, repositoriesTakeTurnsAtTheRunners, aSilentRunnerLosesItsJob, aRunnerThatHangsUpIsSoonGone, aRunnerWithALongNameShowsAsBusy, aCheckpointOutlastsItsRunners, tokensAreCountedOnce, aBundleComesBackWhole, imagesAreKeptBesideTheirJob, steersFollowTheirJob, aJobWithAPrivateSubmoduleGetsNoNewPersonsSteer,
	onePersonCannotFillTheQueue, parkedLayersCountAgainstTheirAuthor, oldRowsExpire, aRepositoryIsForgottenWhole, aNewerSchemaIsRefused, theFirstSchemaOpensWhole, theFirstSchemasIssuesAreCarriedOver, aLastingFaultIsLoggedOnce, tracesAreWholeAndBounded,
}

func TestOnSQLite(t *testing.T) {
	t.Parallel()
	runChecks(t, append(slices.Clip(checks), aSecondServerIsRefused, aBackupIsConsistent, theFirstSchemaMigratesToTodays), func(t *testing.T) *place {
		return &place{T: t, address: filepath.Join(t.TempDir(), "a ?#% name.db")}
	})
}

func TestOnPostgres(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartPostgres(t)
	runChecks(t, append(slices.Clip(checks), serversStartTogether, serversNeverShareARepository, aRestartLeavesOtherServersAlone, aRunnerHearsOfAnotherServersJob,
		aFrozenServerHoldsUpNoDelivery, aFrozenServerHoldsUpNoRenameOrRepetition),
		func(t *testing.T) *place { return &place{T: t, address: cluster.NewDatabase(t)} })
}

func runChecks(t *testing.T, checks []func(*place), newPlace func(*testing.T) *place) {
	for _, check := range checks {
		t.Run(strings.TrimPrefix(filepath.Ext(runtime.FuncForPC(reflect.ValueOf(check).Pointer()).Name()), "."), func(t *testing.T) {
			t.Parallel()
			check(newPlace(t))
		})
	}
}

// place is a database that is empty at first.
type place struct {
	*testing.T
	address string
	servers map[*Store]ServeFunc
}

// ServeFunc works a store's queue.
type ServeFunc func(ctx context.Context, pass func(context.Context, *Lease) error) error

// AttachQueue is set by attach_test.go.
var AttachQueue func(context.Context, *Store) (ServeFunc, error)

func (p *place) onPostgres() bool { return strings.HasPrefix(p.address, "postgres:") }

func (p *place) tryOpen(server string) (*Store, error) {
	if p.onPostgres() {
		return OpenPostgres(p.Context(), p.address, server)
	}
	return Open(p.Context(), p.address)
}

func (p *place) open(server string) *Store {
	p.Helper()
	s, err := p.tryOpen(server)
	p.must(err)
	p.Cleanup(func() { p.must(s.Close()) })
	if p.servers == nil {
		p.servers = map[*Store]ServeFunc{}
	}
	p.servers[s], err = AttachQueue(p.Context(), s)
	p.must(err)
	return s
}

func (p *place) must(err error) {
	p.Helper()
	require.NoError(p, err)
}

func (p *place) until(what string, happened func() bool) {
	p.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		require.False(p, time.Now().After(deadline), "still waiting until %s", what)
	}
}

func (p *place) untilIdle(s *Store) {
	p.Helper()
	p.until("it is idle", func() bool { idle, err := s.Idle(p.Context()); return idle && err == nil })
}

func (p *place) exec(s *Store, statement string, args ...any) {
	p.Helper()
	_, err := s.db.ExecContext(p.Context(), statement, args...)
	p.must(err)
}

func (p *place) count(s *Store, from string) (rows int) {
	p.Helper()
	p.must(s.db.QueryRowContext(p.Context(), `SELECT count(*) FROM `+from).Scan(&rows))
	return rows
}

func SweepOnce(context.Context, Repo) (Cursor, time.Time) {
	return Cursor{Idle: 1}, time.Now().Add(time.Hour)
}

func (p *place) serve(s *Store, pass func(context.Context, *Lease) error) {
	p.serveWith(p.Context(), s, pass)
}

func (p *place) serveWith(ctx context.Context, s *Store, pass func(context.Context, *Lease) error) {
	var serving sync.WaitGroup
	var err error
	serve := p.servers[s]
	serving.Go(func() { err = serve(ctx, pass) })
	p.Cleanup(func() { serving.Wait(); p.must(err) })
}

// repo has an id that does not fit in 32 bits.
func repo(n int) forge.Repo {
	return forge.Repo{Forge: "github", ID: 1<<40 + int64(n), Name: fmt.Sprint("team/r", n), Installation: 1 << 41}
}

func push(key string) Event {
	return Event{Key: key, Event: forge.Event{Push: &forge.Push{Branch: key}}}
}

func (p *place) add(s *Store, n int, events ...Event) bool {
	p.Helper()
	added, err := s.AddEvents(p.Context(), repo(n), events...)
	p.must(err)
	return added
}

// lease takes a repository as a pass would, and never gives it back.
func (p *place) lease(s *Store, n int) *Lease {
	p.Helper()
	p.add(s, n)
	l := &Lease{store: s, holder: fmt.Sprint(time.Now().UnixNano())}
	p.must(s.db.QueryRowContext(p.Context(), `UPDATE repos SET lease_holder = $2, lease_server = $3, lease_until = $4, wanted = FALSE, queue_at = 0 WHERE forge_id = $1 RETURNING id`,
		repo(n).ID, l.holder, s.server, time.Now().Add(time.Hour).UnixMilli()).Scan(&l.Repo.Key))
	var err error
	l.Repo, err = s.repo(p.Context(), l.Repo.Key)
	p.must(err)
	return l
}

func handleAll(ctx context.Context, l *Lease) error {
	events, err := l.Events(ctx)
	if err != nil {
		return err
	}
	return l.Handled(ctx, events...)
}

// together runs do n times at once, and returns the errors.
func together(n int, do func(i int) error) []error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { errs[i] = do(i) })
	}
	all.Wait()
	return errs
}
