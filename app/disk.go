package app

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

// gaugeDisk needs the data folder.
func (s *Server) gaugeDisk(ctx context.Context) error {
	settings, err := quota.Read(s.settings.Runner)
	s.disk = settings.Gauge("server", string(s.reconciler.Data), *zerolog.Ctx(ctx))
	return err
}
