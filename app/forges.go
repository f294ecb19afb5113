package app

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/app/web"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
)

// connections are the forges that a server works with. The set-up page adds one while it runs.
type connections struct {
	// made is closed once there is one.
	made chan struct{}
	atomic.Pointer[connected]
}

// connected is replaced whole, and never changed.
type connected struct {
	sweepers map[forge.Kind]*intake.Sweeper
	probes   []*health.Probe
	madeAt   time.Time
	standing web.Standing
}

func (c *connections) isMade() bool { return len(c.Load().sweepers) > 0 }

// to returns nil for a forge that is not in the settings.
func (c *connections) to(kind forge.Kind) *intake.Sweeper {
	return c.Load().sweepers[kind]
}

// LookForRepos implements web.Server.
func (c *connections) LookForRepos() {
	for _, sweeper := range c.Load().sweepers {
		select {
		case sweeper.LookAgain <- struct{}{}:
		default:
		}
	}
}

// connect takes the accounts' webhooks, and looks for their repositories until ctx ends. Only one call has any accounts.
func (s *Server) connect(ctx context.Context, mux *http.ServeMux, accounts []providers.Account, publicURL string, made *setup.App) {
	log := zerolog.Ctx(ctx)
	s.reconciler.Policy.Site = publicURL
	c := &connected{sweepers: map[forge.Kind]*intake.Sweeper{}, standing: web.Standing{PublicURL: publicURL, App: made}, madeAt: time.Now()}
	for _, account := range accounts {
		kind, polled := account.Kind(), account.WebhookSecret == ""
		sweeper := &intake.Sweeper{Store: s.store, Forge: account.Forge, Scope: s.settings.Repos, Interval: s.settings.SweepInterval,
			OnlySource: polled, ListeningSince: c.madeAt, SharedScope: len(accounts) > 1, LookAgain: make(chan struct{}, 1)}
		probe := s.probe(ctx, account)
		c.sweepers[kind], c.probes = sweeper, append(c.probes, probe)
		s.parts.Go(func() error { sweeper.Discover(ctx, probe.Searched); return nil })

		route := forge.WebhookPath(kind)
		if polled {
			log.Warn().Msgf("The webhook route %s is off, because %s is not set; only the sweep finds events", route, kind.Setting("WEBHOOK_SECRET"))
			continue
		}
		mux.Handle("POST "+route, s.noteDeliveries(kind, probe, account.Webhook(account.WebhookSecret, intake.Webhooks(s.store, s.settings.Repos, account.Forge))))
		log.Info().Str("url", cmp.Or(publicURL, s.URL)+route).Msg("Taking webhooks")
	}
	s.connections.Store(c)
	if len(accounts) > 0 {
		close(s.connections.made)
	}
}

// noteDeliveries tells the pages of each delivery that was taken, even one that held no event, and of each that had the wrong secret.
func (s *Server) noteDeliveries(kind forge.Kind, probe *health.Probe, next http.Handler) http.Handler {
	var noted atomic.Int64 // the second, since a busy server has hundreds in each
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := &watchedReply{ResponseWriter: w}
		next.ServeHTTP(reply, r)
		if reply.status == http.StatusUnauthorized {
			probe.Forged()
		}
		if reply.status >= http.StatusMultipleChoices || noted.Swap(time.Now().Unix()) == time.Now().Unix() {
			return
		}
		if err := s.store.NoteWebhook(r.Context(), kind); err != nil && r.Context().Err() == nil {
			zerolog.Ctx(r.Context()).Warn().Err(err).Msg("Cannot note the time of a webhook")
		}
	})
}

type watchedReply struct {
	http.ResponseWriter
	status int
}

func (w *watchedReply) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}
