package app

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/job"
)

var (
	errAway    = errors.New("the server is stopping, or its database does not answer")
	errNoRoom  = errors.New("the server is short of disk, and gives out no job until there is room")
	errNoForge = errors.New("this server has no forge yet; open its set-up link, or give it the forge's credentials as settings")
)

// untilConnected turns away deliveries and claims while the server has no forge. It could
// neither check the one nor supply the other's commits, and a 503 has the sender try elsewhere or later.
func (s *Server) untilConnected(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.connections.isMade() && (r.URL.Path == job.ClaimPath || strings.HasPrefix(r.URL.Path, forge.WebhookRoutes)) {
			http.Error(w, errNoForge.Error(), http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// ready fails if a load balancer should pass this server over. One that has no
// forge is ready for its set-up, unless it shares a database that is at work.
func (s *Server) ready(ctx context.Context) error {
	if s.disk.Short() {
		return errNoRoom
	}
	if s.store.Ping(ctx) != nil {
		return errAway
	}
	if s.connections.isMade() {
		return nil
	}
	if atWork, err := s.store.SharedAndUsed(ctx); err != nil {
		return errAway
	} else if atWork {
		return errNoForge
	}
	return nil
}

// serveReadiness takes a context that ends when the server is told to stop.
func (s *Server) serveReadiness(ctx context.Context) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := errAway
		if ctx.Err() == nil {
			err = s.ready(r.Context())
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}
