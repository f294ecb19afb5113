package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

// Server says whom a runner works for, and how much.
type Server struct {
	URL   string
	Token string
	// Slots is how many jobs may run at once.
	Slots int
	// Once makes Serve return after one job.
	Once bool
	// Drain, when it is closed, makes Serve take no more jobs and return after those that are running.
	Drain <-chan struct{}
}

// Serve claims jobs and executes them. It only dials out, and waits for a
// server that is away. It fails if the server refuses this runner, and as CheckSandbox does.
//
// When ctx ends, running jobs are stopped and nothing of them is handed in, so
// that their leases pass to another runner; Serve then returns nil.
func (r *Runner) Serve(ctx context.Context, server Server) error {
	c, err := newClient(server.URL)
	if err != nil {
		return err
	}
	defer c.http.CloseIdleConnections()
	defer r.KeepExpiring(ctx)()
	if server.Once {
		server.Slots = 1
	}
	r.slots.Store(int64(server.Slots))
	s := &service{runner: r, client: c, token: strings.TrimSpace(server.Token), once: server.Once, claim: r.baseClaim()}
	if err := s.checkCapabilities(ctx); err != nil {
		return err
	}

	undrained, drain := context.WithCancel(ctx)
	defer drain()
	slots, claiming := errgroup.WithContext(undrained)
	go func() {
		select {
		case <-server.Drain:
			drain()
		case <-claiming.Done():
		}
	}()
	s.disk = r.quota.Gauge("runner", r.storage.dir, r.log)
	go s.disk.Watch(claiming)
	s.warmer = &warmer{runner: r, ctx: claiming, slots: 1, short: s.disk.Short}
	if r.settings.Sandboxed() {
		s.warmer.slots = server.Slots
	}
	defer s.warmer.wait()
	r.log.Info().Int("slots", server.Slots).Strs("labels", s.claim.Labels).Msg("The runner is waiting for jobs")
	for range server.Slots {
		slots.Go(func() error { return s.fillSlot(ctx, claiming) })
	}
	return slots.Wait()
}

func (r *Runner) baseClaim() job.Claim {
	host, _ := os.Hostname()
	claim := job.Claim{Version: job.Version, Runner: host}
	for _, label := range r.settings.Labels {
		label = strings.TrimSpace(label)
		if label != "" {
			claim.Labels = append(claim.Labels, label)
		}
	}
	if claim.Labels != nil {
		claim.Runner += "/" + strings.Join(claim.Labels, ",")
	}
	return claim
}

// A service is one call of Serve.
type service struct {
	runner       *Runner
	client       *client
	token        string
	claim        job.Claim
	capabilities capabilityCache
	once         bool
	disk         *quota.Gauge
	warmer       *warmer
	// joined is set once the server has answered, and away while it does not.
	joined, away atomic.Bool
}

// fillSlot does one job after another, for as long as claiming lasts.
func (s *service) fillSlot(ctx, claiming context.Context) error {
	for failures := 0; !ended(claiming); {
		asked := time.Now()
		lease, err := s.claimIfAble(claiming)
		if err != nil {
			if err := s.noteFailure(claiming, err); err != nil {
				return err
			}
			failures++
			pause.For(claiming, backOff(failures))
			continue
		}
		failures = 0
		s.joined.Store(true)
		if s.away.Swap(false) {
			s.runner.log.Info().Msg("The server is back")
		}
		if lease == nil {
			pause.For(claiming, backOff(0)-time.Since(asked)) // a server that is shutting down does not wait
			continue
		}
		s.warmer.jobBegins()
		if err := s.runJob(ctx, lease); s.once {
			return err
		}
		s.warmer.jobEnds(lease.Job)
	}
	return nil
}

// noteFailure returns an error if claiming again is pointless.
func (s *service) noteFailure(claiming context.Context, err error) error {
	switch code := statusOf(err); {
	case ended(claiming):
		return nil
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("the server refused this runner; HARNESS_RUNNER_TOKEN must be the same on both: %w", err)
	case code == http.StatusUpgradeRequired:
		return err
	case !transient(err) && !s.joined.Load():
		return fmt.Errorf("%s does not serve %s; check HARNESS_SERVER_URL, and that the server has a runner token and this runner's version: %w",
			s.client.url, job.ClaimPath, err)
	}
	if !s.away.Swap(true) {
		s.runner.log.Warn().Err(errors.New(s.runner.secretsWith(s.token).remove(err.Error()))).Msg("The server cannot be reached; the runner keeps trying")
	}
	return nil
}

func ended(ctx context.Context) bool { return ctx.Err() != nil }

// backOff stays far below job.LeaseTime, so that a server that is back is found in time.
func backOff(failures int) time.Duration {
	return min(100*time.Millisecond<<min(failures, 5), 3*time.Second)
}
