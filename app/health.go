package app

import (
	"context"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/connect"
	"github.com/agentharness/agent-harness/internal/repository/summary"
)

// probe watches a forge until ctx ends.
func (s *Server) probe(ctx context.Context, account connect.Account) *health.Probe {
	kind := account.Kind()
	probe := health.NewProbe(account, summary.Forge{Kind: kind, Polled: account.WebhookSecret == "",
		AddressSetting: account.AddressSetting, KeySetting: account.KeySetting}, s.settings.Runner.Secrets)
	s.parts.Go(func() error {
		probe.Watch(ctx, s.settings.SweepInterval, func() { s.catchUp(ctx, kind) })
		return nil
	})
	return probe
}

// catchUp spares the work that failed during a forge's outage the rest of its back-off.
func (s *Server) catchUp(ctx context.Context, kind forge.Kind) {
	s.connections.LookForRepos()
	if err := s.store.RetryFailing(ctx, kind); err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("What failed while the forge was away is tried again only in its turn")
	}
}

// status is how this server stands now. It asks neither a forge nor the database.
func (s *Server) status() summary.Server {
	host, _ := os.Hostname()
	now := summary.Server{Host: host, BuiltIn: s.builtIn != nil, NoSandbox: s.noSandbox, AdmitsRunners: s.settings.RunnerToken != ""}
	now.Forges, now.StartedAt = s.connections.states()
	if s.disk.Short() {
		now.ShortFolder = string(s.reconciler.Data)
	}
	return now
}

// states also returns since when the server has had its forges.
func (c *connections) states() (states []summary.Forge, since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, probe := range c.probes {
		states = append(states, probe.State())
	}
	return states, c.madeAt
}

// HeedForges implements web.Server.
func (c *connections) HeedForges() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, probe := range c.probes {
		probe.Heed()
	}
}

// probeSoon has a forge probed soon.
func (c *connections) probeSoon(kind forge.Kind) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, probe := range c.probes {
		if probe.State().Kind == kind {
			probe.Doubt()
		}
	}
}
