package runner

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// lastClaimTimeout is how long a runner that cannot start tries to tell the server why.
const lastClaimTimeout = 3 * time.Second

// checkCapabilities fails without a sandbox, since a runner that could only refuse jobs must not take them from others.
func (s *service) checkCapabilities(ctx context.Context) error {
	found, err := s.runner.findCapabilities(ctx)
	if ended(ctx) {
		return nil
	}
	s.capabilities.found, s.capabilities.takenAt = found, time.Now()
	if claim := s.claim; found.NoSandbox != nil {
		claim.Capabilities = found
		parting, stop := context.WithTimeout(ctx, lastClaimTimeout)
		defer stop()
		_, _ = s.client.claim(parting, s.token, claim) // only for the overview
	}
	return err
}

// claimIfAble asks for a job, or tells the server that the sandbox or the disk allows none. A
// claim waits at the server for a long time, so it is taken back if the disk fills meanwhile.
func (s *service) claimIfAble(claiming context.Context) (*job.Lease, error) {
	claim := s.claim
	claim.Capabilities, claim.ShortOfDisk = s.capabilities.current(claiming, s.runner), s.disk.Short()
	if claim.Capabilities.NoSandbox != nil {
		defer pause.For(claiming, job.HeartbeatEvery) // the server answers at once
	}
	if claim.ShortOfDisk {
		return s.client.claim(claiming, s.token, claim)
	}
	roomy, release := s.disk.WhileRoom(claiming)
	defer release()
	lease, err := s.client.claim(roomy, s.token, claim)
	if err != nil && ended(roomy) && !ended(claiming) {
		return nil, nil
	}
	return lease, err
}
