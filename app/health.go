package app

import (
	"context"
	"os"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/repository/summary"
)

// probe watches a forge until ctx ends.
func (s *Server) probe(ctx context.Context, account providers.Account) *health.Probe {
	kind := account.Kind()
	probe := health.NewProbe(account, summary.Forge{Kind: kind, Polled: account.WebhookSecret == "",
		AddressSetting: account.AddressSetting, KeySetting: account.KeySetting}, s.settings.Runner.Secrets)
	s.parts.Go(func() error {
		probe.Watch(ctx, s.settings.SweepInterval, func() { s.retryFailed(ctx, kind) })
		return nil
	})
	return probe
}

// retryFailed is for a forge that is back from an outage.
func (s *Server) retryFailed(ctx context.Context, kind forge.Kind) {
	s.connections.LookForRepos()
	if err := s.queue.RetryFailing(ctx, kind); err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("What failed while the forge was away is tried again only in its turn")
	}
}

// status is this server's state now. It asks neither a forge nor the database.
func (s *Server) status() summary.Server {
	host, _ := os.Hostname()
	current := s.connections.Load()
	now := summary.Server{Host: host, StartedAt: current.madeAt, BuiltIn: s.builtIn != nil, NoSandbox: s.noSandbox, AdmitsRunners: s.settings.RunnerToken != ""}
	for _, account := range current.forges {
		now.Forges = append(now.Forges, account.probe.State())
	}
	if s.disk.Short() {
		now.ShortFolder = string(s.reconciler.Data)
	}
	return now
}

// NoteViewer implements web.Server.
func (c *connections) NoteViewer() {
	for _, account := range c.Load().forges {
		account.probe.NoteViewer()
	}
}
