package runner

import (
	"context"

	"github.com/agentharness/agent-harness/internal/job"
	"github.com/agentharness/agent-harness/internal/pause"
)

// claimWithRoom asks for a job once the disk has room for one. A claim waits
// at the server for a long time, so it is taken back if the disk fills meanwhile.
func (s *service) claimWithRoom(claiming context.Context) (*job.Lease, error) {
	for !ended(claiming) {
		if s.disk.Short() {
			pause.For(claiming, job.HeartbeatEvery)
			continue
		}
		roomy, release := s.disk.WhileRoom(claiming)
		lease, err := s.client.claim(roomy, s.token, s.claim)
		takenBack := err != nil && ended(roomy)
		release()
		if !takenBack {
			return lease, err
		}
	}
	return nil, claiming.Err()
}
