package app

import (
	"context"
	"io"
	"net/http"

	"github.com/agentharness/agent-harness/app/dispatch"
	"github.com/agentharness/agent-harness/app/metrics"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

// routes takes a context that ends when the server is told to stop.
func (s *Server) routes(ctx context.Context) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /readyz", s.serveReadiness(ctx))
	s.routeMetrics(ctx, mux)
	runners := &dispatch.Dispatcher{Store: s.store, Data: s.reconciler.Data, Forge: s.connections.forgeOf, Mirrors: &s.reconciler,
		RunnerToken: s.settings.RunnerToken, BuiltInToken: s.builtInToken, DailyTokens: s.settings.DailyTokens, Disk: s.disk, Stopping: ctx}
	runners.Route(mux)

	s.connect(ctx, mux, s.accounts, s.settings.PublicURL, s.madeApp)
	s.routePages(ctx, mux)
	return mux
}

// routeMetrics must come before the first pass.
func (s *Server) routeMetrics(ctx context.Context, mux *http.ServeMux) {
	work := metrics.NewWork(kinds.Kinds())
	s.reconciler.Restacked, s.reconciler.RunEnded, s.reconciler.Repaired = work.Restacked, work.RunEnded, work.Repaired
	mux.Handle("GET /metrics", metrics.Handler(ctx, work, metrics.State{Store: s.store, RateLimits: s.connections.rateLimits}))
}

func (c *connections) rateLimits() map[forge.Kind]forge.RateLimit {
	limits := map[forge.Kind]forge.RateLimit{}
	for _, account := range c.Load().forges {
		if limit := account.RateLimit(); limit != (forge.RateLimit{}) {
			limits[account.Kind()] = limit
		}
	}
	return limits
}
