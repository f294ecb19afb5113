package app

import (
	"context"
	"net/http"

	"github.com/agentharness/agent-harness/app/metrics"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

// routeMetrics must come before the first pass.
func (s *Server) routeMetrics(ctx context.Context, mux *http.ServeMux) {
	work := metrics.NewWork(kinds.Kinds())
	s.reconciler.Restacked, s.reconciler.RunEnded = work.Restacked, work.RunEnded
	mux.Handle("GET /metrics", metrics.Handler(ctx, work, metrics.State{Store: s.store, RateLimits: s.connections.rateLimits}))
}

func (c *connections) rateLimits() map[forge.Kind]forge.RateLimit {
	limits := map[forge.Kind]forge.RateLimit{}
	for kind, sweeper := range c.Load().sweepers {
		if limit := sweeper.Forge.RateLimit(); limit != (forge.RateLimit{}) {
			limits[kind] = limit
		}
	}
	return limits
}
