package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

func newRun(id string) *run.Run {
	return &run.Run{ID: id, Kind: "tasks", State: run.Active, Pull: forge.Pull{Number: 1}}
}

func (p *place) queueJob(l *Lease, id string, labels ...string) *run.Run {
	p.Helper()
	r := newRun(id)
	p.must(l.QueueJob(p.Context(), r, job.Job{ID: id}, labels))
	return r
}

func (p *place) claim(s *Store, builtIn bool) Ticket {
	p.Helper()
	lease, err := s.claim(p.Context(), job.Claim{Runner: "r"}, builtIn)
	p.must(err)
	require.NotNil(p, lease)
	return Ticket{Job: lease.Job.ID, Token: lease.Token}
}

func (p *place) job(l *Lease, id string) Job {
	p.Helper()
	j, err := l.Job(p.Context(), id)
	p.must(err)
	return j
}

func aJobGoesToOneRunner(p *place) {
	s := p.open("a")
	l := p.lease(s, 1)
	p.queueJob(l, "big", "gpu")
	for _, id := range []string{"a", "b", "c"} {
		p.queueJob(l, id)
	}
	taken := make([]string, 8)
	p.must(errors.Join(together(len(taken), func(i int) error {
		lease, err := s.claim(p.Context(), job.Claim{Runner: "r"}, false)
		if lease != nil {
			taken[i] = lease.Job.ID
		}
		return err
	})...))
	slices.Sort(taken)
	require.Equal(p, []string{"", "", "", "", "", "a", "b", "c"}, taken)
}

func repositoriesTakeTurnsAtTheRunners(p *place) {
	s := p.open("a")
	busy := p.lease(s, 1)
	for _, id := range []string{"busy1", "busy2", "busy3"} {
		p.queueJob(busy, id)
	}
	p.queueJob(p.lease(s, 2), "other")
	var order []string
	for range 4 {
		ticket := p.claim(s, false)
		p.must(s.Finish(p.Context(), ticket, job.Result{}))
		order = append(order, ticket.Job)
	}
	require.Equal(p, []string{"busy1", "other", "busy2", "busy3"}, order)
}

func aRunnerHearsOfAnotherServersJob(p *place) {
	a, b := p.open("a"), p.open("b")
	p.serve(b, handleAll)
	heard := b.jobQueued.wait()
	p.queueJob(p.lease(a, 1), "j")
	select {
	case <-heard:
	case <-time.After(patience):
		p.Fatal("the runners that wait at the other server were not woken")
	}
}

func aSilentRunnerLosesItsJob(p *place) {
	s := p.open("a")
	l := p.lease(s, 1)
	p.queueJob(l, "j")
	for _, next := range []JobState{Queued, Finished} {
		ticket := p.claim(s, false)
		p.exec(s, `UPDATE jobs SET lease_until = $1`, now()-1)
		p.must(s.ExpireJobs(p.Context(), false))
		require.Equal(p, Running, p.job(l, "j").State, "the server itself has only just come back")

		p.must(s.ExpireJobs(p.Context(), true))
		require.Equal(p, next, p.job(l, "j").State)
		require.ErrorIs(p, s.Finish(p.Context(), ticket, job.Result{}), ErrLeaseLost)
		require.ErrorIs(p, s.SaveBundle(p.Context(), ticket, strings.NewReader("late")), ErrLeaseLost)
	}
	require.Equal(p, job.RunnerFailed, p.job(l, "j").Result.Stop.Cause)
}

func aCheckpointOutlastsItsRunners(p *place) {
	s := p.open("a")
	l := p.lease(s, 1)
	r := p.queueJob(l, "j")
	checkpoint := func(tasks int) job.Checkpoint {
		return job.Checkpoint{Head: fmt.Sprint("head", tasks), Tasks: slices.Repeat([]job.TaskResult{{Outcome: job.Changed}}, tasks)}
	}
	fallSilent := func() {
		p.exec(s, `UPDATE jobs SET lease_until = 1`)
		p.must(s.ExpireJobs(p.Context(), true))
	}
	for tasks := 1; tasks <= 3; tasks++ {
		ticket := p.claim(s, false)
		p.must(s.SaveCheckpoint(p.Context(), ticket, checkpoint(tasks), strings.NewReader(fmt.Sprint("bundle", tasks))))
		p.must(s.SaveCheckpoint(p.Context(), ticket, checkpoint(tasks-1), strings.NewReader("overtaken")))
		p.must(s.SaveBundle(p.Context(), ticket, strings.NewReader("without a result")))
		fallSilent()
		require.Equal(p, Queued, p.job(l, "j").State, "each runner got further")
	}
	lease, err := s.claim(p.Context(), job.Claim{}, false)
	p.must(err)
	require.Equal(p, checkpoint(3), *lease.Job.Resume)
	p.must(s.Expire(p.Context(), time.Now().Add(2*uploadRetention)))
	var resumed, kept bytes.Buffer
	p.must(s.CopyCheckpoint(p.Context(), Ticket{Job: "j", Token: lease.Token}, &resumed))

	fallSilent()
	j := p.job(l, "j")
	p.must(l.CopyBundle(p.Context(), j, &kept))
	require.Equal(p, []string{"bundle3", "bundle3", "head3"}, []string{resumed.String(), kept.String(), j.Result.Head})
	require.Equal(p, job.RunnerFailed, j.Result.Stop.Cause)
	r.End(j.Result.Stop)
	p.must(l.SaveRun(p.Context(), r))
	require.Zero(p, p.count(s, `blobs`))
}

func tokensAreCountedOnce(p *place) {
	s := p.open("a")
	l := p.lease(s, 1)
	p.queueJob(l, "j")
	ticket := p.claim(s, false)
	p.must(errors.Join(together(6, func(int) error {
		_, err := s.Heartbeat(p.Context(), ticket, job.Progress{Usage: job.Usage{Tokens: 3 << 31}}, 0)
		return err
	})...))
	p.must(errors.Join(together(6, func(int) error { return s.Finish(p.Context(), ticket, job.Result{Usage: job.Usage{Tokens: 4 << 31}}) })...))
	spent, err := l.TokensToday(p.Context())
	p.must(err)
	require.EqualValues(p, 4<<31, spent)
}

func aBundleComesBackWhole(p *place) {
	s := p.open("a")
	l := p.lease(s, 1)
	r := p.queueJob(l, "j")
	ticket := p.claim(s, false)
	bundle := make([]byte, 2*pieceBytes+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bundle)
	require.False(p, p.job(l, "j").HasBundle())

	p.must(s.SaveBundle(p.Context(), ticket, strings.NewReader("replaced")))
	p.must(s.SaveBundle(p.Context(), ticket, bytes.NewReader(bundle)))
	cutOff := io.MultiReader(bytes.NewReader(bundle), iotest.ErrReader(io.ErrUnexpectedEOF))
	require.ErrorIs(p, s.SaveBundle(p.Context(), ticket, cutOff), io.ErrUnexpectedEOF)
	var copied bytes.Buffer
	p.must(l.CopyBundle(p.Context(), p.job(l, "j"), &copied))
	require.True(p, bytes.Equal(bundle, copied.Bytes()))
	require.Equal(p, 3, p.count(s, `blobs`))

	r.End(nil)
	p.must(l.SaveRun(p.Context(), r))
	require.Zero(p, p.count(s, `blobs`))
}

func imagesAreKeptBesideTheirJob(p *place) {
	s := p.open("a")
	l := p.lease(s, 1)
	r, large := newRun("r"), bytes.Repeat([]byte{0, 255}, pieceBytes)
	tooLarge := job.Job{ID: "j", Images: []job.Image{{Name: "huge", Data: make([]byte, job.MaxImageBytes+1)}}}
	require.ErrorContains(p, l.QueueJob(p.Context(), r, tooLarge, nil), `"huge" is empty or over 5 MiB`)

	p.must(l.QueueJob(p.Context(), r, job.Job{ID: "j", Images: []job.Image{{Name: "a", Data: large}, {Name: "b", Data: []byte("end")}}}, nil))
	require.Equal(p, []job.Image{{Name: "a", Size: len(large)}, {Name: "b", Size: 3}}, p.job(l, "j").Images)
	var copied bytes.Buffer
	require.ErrorIs(p, s.CopyImages(p.Context(), Ticket{Job: "j"}, &copied), ErrLeaseLost)
	p.must(s.CopyImages(p.Context(), p.claim(s, false), &copied))
	require.True(p, bytes.Equal(append(large, "end"...), copied.Bytes()))

	r.End(nil)
	p.must(l.SaveRun(p.Context(), r))
	require.Zero(p, p.count(s, `blobs`))
}

func steersFollowTheirJob(p *place) {
	s := p.open("a")
	l := p.lease(s, 1)
	r := p.queueJob(l, "j")
	ticket := p.claim(s, false)
	r.Steering.Steers = []run.Steer{{Text: "one"}, {Text: "two \x00"}}
	p.must(l.SaveRun(p.Context(), r))
	orders, err := s.Heartbeat(p.Context(), ticket, job.Progress{}, 0)
	p.must(err)
	require.Equal(p, r.Steering.Texts(), orders.Steers)

	p.must(s.SaveBundle(p.Context(), ticket, strings.NewReader("work")))
	p.must(s.Finish(p.Context(), ticket, job.Result{Head: "head", Revised: "head", SteersFollowed: 1}))
	p.must(l.HandBack(p.Context(), r, p.job(l, "j")))
	require.ErrorIs(p, s.Finish(p.Context(), ticket, job.Result{}), ErrLeaseLost)

	// If it is cancelled before any runner takes it, the work is still there.
	p.must(l.StopJob(p.Context(), r.Job, job.Cancelled))
	cancelled := p.job(l, r.Job)
	require.Equal(p, job.Result{Head: "head", Revised: "head", SteersFollowed: 1, Stop: cancelled.Result.Stop}, cancelled.Result)
	var copied bytes.Buffer
	p.must(l.CopyBundle(p.Context(), cancelled, &copied))
	require.Equal(p, "work", copied.String())
}

func aJobWithAPrivateSubmoduleGetsNoNewPersonsSteer(p *place) {
	s := p.open("a")
	l := p.lease(s, 1)
	r := p.queueJob(l, "j")
	ticket := p.claim(s, false)
	steerAs := func(id int64) (given int) {
		r.Request.AddPerson(forge.User{ID: id})
		r.Steering.Steers = append(r.Steering.Steers, run.Steer{Text: "words"})
		p.must(l.SaveRun(p.Context(), r))
		orders, err := s.Heartbeat(p.Context(), ticket, job.Progress{}, 0)
		p.must(err)
		return len(orders.Steers)
	}
	clears := func(count int) bool {
		all, err := s.ClearAskers(p.Context(), "j", count)
		p.must(err)
		return all
	}
	require.True(p, clears(1))
	require.Equal(p, 1, steerAs(r.Request.By.ID))
	require.Equal(p, 1, steerAs(7))
	require.False(p, clears(1), "a check that began before that steer")
	require.True(p, clears(2))
	require.Equal(p, 1, steerAs(7), "a second submodule says nothing of the first")
}

func onePersonCannotFillTheQueue(p *place) {
	s := p.open("a")
	var leases []*Lease
	for i := range 6 {
		leases = append(leases, p.lease(s, i))
	}
	eager := forge.User{ID: 7}
	stack := []*run.Run{newRun("s1"), newRun("s2"), newRun("s3")}
	p.must(leases[0].AddRuns(p.Context(), eager, 3, stack...))
	errs := together(len(leases), func(i int) error { return leases[i].AddRuns(p.Context(), eager, 3, newRun(fmt.Sprint(i))) })
	require.Len(p, slices.DeleteFunc(errs, func(err error) bool { return !errors.Is(err, ErrTooManyRuns) }), 4)
	require.Equal(p, 5, p.count(s, `runs`))
	p.must(leases[0].AddRuns(p.Context(), forge.User{ID: 8}, 3, newRun("another's")))

	for _, r := range stack {
		require.ErrorIs(p, leases[1].AddRuns(p.Context(), eager, 3, newRun("next")), ErrTooManyRuns)
		r.End(nil)
		r.Reported = true
		p.must(leases[0].SaveRun(p.Context(), r))
	}
	p.must(leases[1].AddRuns(p.Context(), eager, 3, newRun("next")))
}

func parkedLayersCountAgainstTheirAuthor(p *place) {
	l, eager := p.lease(p.open("a"), 1), forge.User{ID: 7}
	layer := newRun("s1")
	layer.Pull, layer.Layer = forge.Pull{}, &run.Layer{Stack: "s1", Conversation: forge.Conversation{Pull: 1}}
	require.True(p, layer.WaitsForLayers())
	p.must(l.AddRuns(p.Context(), eager, 1, layer))
	require.ErrorIs(p, l.AddRuns(p.Context(), eager, 1, newRun("next")), ErrTooManyRuns)

	layer.End(nil)
	layer.Pull.Number, layer.Layer.Held, layer.Reported = 2, true, true
	p.must(l.SaveRun(p.Context(), layer))
	require.NoError(p, l.AddRuns(p.Context(), eager, 1, newRun("next")), "a draft that waits for a review is no unfinished run")
}
