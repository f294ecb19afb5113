package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// connections are the forges that a server works with. The set-up page adds one while it runs.
type connections struct {
	// made is closed once there is a forge.
	made chan struct{}
	atomic.Pointer[connected]
}

// connected is replaced whole, and never changed.
type connected struct {
	forges    []*connection
	madeAt    time.Time
	publicURL string
	// app is set if the set-up page made it.
	app *setup.App
}

// connection is the server's account on one forge.
type connection struct {
	forge.Forge
	sweeper *intake.Sweeper
	probe   *health.Probe
}

func (c *connections) isMade() bool { return len(c.Load().forges) > 0 }

// to returns nil for a forge that is not in the settings.
func (c *connections) to(kind forge.Kind) *connection {
	return slicesx.Find(c.Load().forges, func(account *connection) bool { return account.Kind() == kind })
}

// forgeOf is for work that another server, with other settings, may have stored.
func (c *connections) forgeOf(kind forge.Kind) (forge.Forge, error) {
	if account := c.to(kind); account != nil {
		return account.Forge, nil
	}
	return nil, fmt.Errorf("%s is not in this server's settings", kind)
}

// LookForRepos implements web.Server.
func (c *connections) LookForRepos() {
	for _, account := range c.Load().forges {
		select {
		case account.sweeper.LookAgain <- struct{}{}:
		default:
		}
	}
}

// connect takes the accounts' webhooks, and looks for their repositories until ctx ends. Only one call has any accounts.
func (s *Server) connect(ctx context.Context, mux *http.ServeMux, accounts []providers.Account, publicURL string, made *setup.App) {
	log := zerolog.Ctx(ctx)
	s.reconciler.Policy.Site = publicURL
	c := &connected{publicURL: publicURL, app: made, madeAt: time.Now()}
	for _, account := range accounts {
		kind, polled := account.Kind(), account.WebhookSecret == ""
		sweeper := &intake.Sweeper{Store: s.store, Forge: account.Forge, Scope: s.settings.Repos, Interval: s.settings.SweepInterval,
			OnlySource: polled, ListeningSince: c.madeAt, SharedScope: len(accounts) > 1, LookAgain: make(chan struct{}, 1)}
		probe := s.probe(ctx, account)
		c.forges = append(c.forges, &connection{account.Forge, sweeper, probe})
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
