// Package app builds the server from its parts.
package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/app/pass"
	"github.com/agentharness/agent-harness/app/queue"
	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/app/web"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
	"github.com/agentharness/agent-harness/runner"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

// requestGrace is how long requests under way may take once the server is told to stop.
const requestGrace = 10 * time.Second

// Server is a running bot.
type Server struct {
	// URL reaches it from this host.
	URL string
	// SetupURL is the one-time link to the set-up page, if the server has no forge.
	SetupURL string

	settings       config.Server
	accounts       []providers.Account // the accounts in the settings at the start
	madeApp        *setup.App
	madeAdminToken bool
	connections    connections
	store          *store.Store
	queue          *queue.Queue
	closeStore     func() error
	reconciler     pass.Reconciler
	builtInToken   string
	builtIn        *runner.Runner // nil if it is off
	noSandbox      *job.Lack      // why builtIn is off, if not by choice
	disk           *quota.Gauge
	parts          *errgroup.Group
}

// Start serves until ctx ends, and logs to the logger in ctx. The caller must Wait.
func Start(ctx context.Context, settings config.Server) (*Server, error) {
	s := &Server{builtInToken: rand.Text(), connections: connections{made: make(chan struct{})}}
	if err := s.configure(ctx, settings); err != nil {
		return nil, err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", s.settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.URL = localURL(listener.Addr())
	if err := s.openStore(ctx); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	runJobs, err := s.builtInRunner(ctx)
	if err != nil {
		return nil, errors.Join(err, listener.Close(), s.closeStore())
	}
	s.parts, ctx = errgroup.WithContext(ctx)
	s.serveHTTP(ctx, listener)
	s.parts.Go(func() error { s.disk.Watch(ctx); return nil })
	s.parts.Go(func() error { health.Share(ctx, s.store, s.status); return nil })
	s.parts.Go(func() error {
		// A server without a forge would take work from the others that it cannot do.
		select {
		case <-s.connections.made:
			s.startWorkers(ctx)
		case <-ctx.Done():
		}
		return runJobs(ctx)
	})
	zerolog.Ctx(ctx).Info().Str("url", s.URL).Str("data", string(s.reconciler.Data)).Msg("Serving")
	return s, nil
}

// Wait returns when the server has stopped, with the reason if it failed.
func (s *Server) Wait() error {
	err := s.parts.Wait()
	return errors.Join(err, s.closeStore())
}

// Idle reports whether the server has finished all that it was told of.
func (s *Server) Idle(ctx context.Context) (bool, error) { return s.store.Idle(ctx) }

func localURL(address net.Addr) string {
	host, port, _ := net.SplitHostPort(address.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

func (s *Server) serveHTTP(ctx context.Context, listener net.Listener) {
	server := &http.Server{
		Handler:           s.untilConnected(web.WithErrorPages(s.routes(ctx))),
		BaseContext:       func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       10 * time.Minute, // a bundle on a slow line
		IdleTimeout:       2 * time.Minute,
	}
	s.parts.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	s.parts.Go(func() error {
		<-ctx.Done()
		zerolog.Ctx(ctx).Info().Msg("Stopping")
		grace, stop := context.WithTimeout(context.WithoutCancel(ctx), requestGrace)
		defer stop()
		if server.Shutdown(grace) != nil {
			return server.Close()
		}
		return nil
	})
}
