package runner

import (
	"context"

	"github.com/agentharness/agent-harness/internal/job"
)

// claimWithRoom asks for a job, or tells the server that the disk has no room for one. A
// claim waits at the server for a long time, so it is taken back if the disk fills meanwhile.
func (s *service) claimWithRoom(claiming context.Context) (*job.Lease, error) {
	if claim := s.claim; s.disk.Short() {
		claim.ShortOfDisk = true
		return s.client.claim(claiming, s.token, claim)
	}
	roomy, release := s.disk.WhileRoom(claiming)
	defer release()
	lease, err := s.client.claim(roomy, s.token, s.claim)
	if err != nil && ended(roomy) && !ended(claiming) {
		return nil, nil
	}
	return lease, err
}
