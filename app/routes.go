package app

import (
	"context"
	"io"
	"net/http"

	"github.com/agentharness/agent-harness/app/dispatch"
)

// routes takes a context that ends when the server is told to stop.
func (s *Server) routes(ctx context.Context) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /readyz", s.serveReadiness(ctx))
	s.routeMetrics(ctx, mux)
	runners := &dispatch.Dispatcher{Store: s.store, Data: s.reconciler.Data, Supply: s.supply, RunnerToken: s.settings.RunnerToken,
		BuiltInToken: s.builtInToken, DailyTokens: s.settings.DailyTokens, Disk: s.disk, Stopping: ctx}
	runners.Route(mux)

	s.connect(ctx, mux, s.accounts, s.settings.PublicURL, s.madeApp)
	s.routePages(ctx, mux)
	return mux
}
