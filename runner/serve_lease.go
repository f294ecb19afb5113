package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// serverRetryTime is how long a job goes on, or waits with its result, while the server is away.
const serverRetryTime = 10 * time.Minute

// runJob executes a leased job and hands it in. It logs how that went.
func (s *service) runJob(serving context.Context, lease *job.Lease) error {
	log := s.runner.log.With().Str("job", lease.Job.ID).Str("branch", lease.Job.Branch).Logger()
	log.Info().Msg("A job begins")

	// held lasts as long as the lease. The server's order to cancel ends only working.
	held, abandon := context.WithCancelCause(context.WithoutCancel(serving))
	defer context.AfterFunc(serving, func() { abandon(fmt.Errorf("%w: the runner is stopping", errAbandoned)) })()
	working, cancel := context.WithCancel(held)
	defer cancel()

	var progress atomic.Pointer[job.Progress]
	progress.Store(&job.Progress{})
	steering := new(steers)
	applyOrders := func(orders job.Orders) {
		steering.update(orders.Steers)
		if orders.Cancel {
			cancel()
		}
	}
	var heartbeats sync.WaitGroup
	heartbeats.Go(func() { abandon(s.keepLease(held, lease, &progress, applyOrders)) })
	defer heartbeats.Wait()
	defer abandon(nil)

	hide := s.runner.secretsWith(s.token, lease.Token)
	bundle := s.runner.storage.path("outgoing", rand.Text())
	defer os.Remove(bundle)
	remote := git.Remote{URL: s.client.url + job.Path(lease.Job.ID) + job.GitRoute, Username: "runner", Password: lease.Token}
	shown := newTrace()
	finishTrace := shown.keepSending(held, s.client, lease)
	checkpoints := &checkpointSender{client: s.client, lease: lease, bundle: bundle}
	var fetching sync.WaitGroup
	// By the first checkpoint, this is in the way of no prompt.
	fetchForWarmup := sync.OnceFunc(func() {
		if !s.once && s.runner.needsWarmup(lease.Job) {
			fetching.Go(func() { _ = s.runner.fetchForWarmup(working, lease.Job, remote) }) // the warm-up will say what it lacks
		}
	})
	observer := job.Observer{Progress: func(p job.Progress) { progress.Store(&p) }, Checkpoint: func(c job.Checkpoint) {
		checkpoints.send(held, c)
		fetchForWarmup()
	}}
	var result job.Result
	if err := checkpoints.load(working); err != nil {
		result.Stop = &job.Stop{Cause: job.RunnerFailed, Detail: hide.remove("the finished tasks could not be fetched: " + err.Error())}
	} else if err := s.client.loadImages(working, lease); err != nil {
		result.Stop = &job.Stop{Cause: job.RunnerFailed, Detail: hide.remove("the job's images could not be fetched: " + err.Error())}
	} else {
		result = s.runner.execute(working, lease.Job, remote, bundle, observer, hide, shown, steering)
	}
	checkpoints.stop()
	fetchForWarmup()
	fetching.Wait()
	if err := finishTrace(); err != nil && held.Err() == nil {
		log.Warn().Str("error", hide.remove(err.Error())).Msg("The run's page will lack the end of this job")
	}

	err := context.Cause(held)
	if err == nil {
		err = s.submit(serving, held, lease, &result, bundle, checkpoints.arrived)
	}
	if err != nil {
		err = errors.New(hide.remove(err.Error()))
		log.Warn().Err(err).Msg("A job was not handed in")
		if serving.Err() != nil {
			return nil
		}
		return err
	}
	event := log.Info().Int64("tokens", result.Usage.Tokens)
	if result.Stop != nil {
		event = event.Str("stop", string(result.Stop.Cause))
	}
	event.Msg("A job was handed in")
	return nil
}

// keepLease sends heartbeats until ctx ends or the lease is lost, and returns why.
func (s *service) keepLease(ctx context.Context, lease *job.Lease, progress *atomic.Pointer[job.Progress], applyOrders func(job.Orders)) error {
	for answered, sent := time.Now(), time.Now(); pause.For(ctx, job.HeartbeatEvery-time.Since(sent)); {
		sent = time.Now()
		orders, err := s.client.heartbeat(ctx, lease, *progress.Load())
		switch code := statusOf(err); {
		case err == nil:
			answered = sent
		case code == http.StatusGone, code == http.StatusUnauthorized:
			return fmt.Errorf("%w: its lease is lost", errAbandoned)
		case time.Since(answered) > serverRetryTime:
			return fmt.Errorf("%w: the server has been away for %s: %w", errAbandoned, serverRetryTime, err)
		}
		applyOrders(orders)
	}
	return context.Cause(ctx)
}

func (s *service) submit(serving, held context.Context, lease *job.Lease, result *job.Result, bundle, arrived string) error {
	if result.Head != "" && result.Head != lease.Job.Base && result.Head != arrived {
		err := s.upload(held, lease, bundle)
		if held.Err() != nil || statusOf(err) == http.StatusGone {
			return errors.Join(err, context.Cause(held))
		}
		// The run's comment should say why its work is missing.
		if err != nil {
			result.Head = ""
			result.Stop = &job.Stop{Cause: job.RunnerFailed, Detail: "the work could not be handed in: " + err.Error()}
		}
	}
	// Taking the result ends the lease, and a heartbeat may hear of that first. Only the result's own answer counts.
	return retry(serving, serverRetryTime, func() error {
		return post(serving, s.client, uploadTime, job.Path(lease.Job.ID)+job.ResultRoute, lease.Token, result, (*struct{})(nil))
	})
}

func (s *service) upload(ctx context.Context, lease *job.Lease, bundle string) error {
	file, err := os.Open(bundle)
	if err != nil {
		return err
	}
	defer file.Close()
	return retry(ctx, serverRetryTime, func() error { return s.client.upload(ctx, lease, job.BundleRoute, nil, file) })
}
