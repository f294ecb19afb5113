package app

import (
	"cmp"
	"context"
	"net/http"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/app/web"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
)

// routePages offers the set-up page too, if the server has no forge.
func (s *Server) routePages(ctx context.Context, mux *http.ServeMux) {
	site := &web.Site{Store: s.store, AdminToken: s.settings.AdminToken, Server: pageServer{&s.connections, s},
		Scope: s.settings.Repos, DailyTokens: s.settings.DailyTokens, Secrets: s.settings.Runner.Secrets}
	if s.accounts == nil {
		site.Setup = setup.New(s.settings, func(made setup.App) error {
			settings := made.AppliedTo(s.settings)
			accounts, err := providers.Connect(settings)
			if err != nil {
				return err
			}
			if s.builtIn != nil {
				s.builtIn.Conceal(made.PrivateKey, made.WebhookSecret)
			}
			zerolog.Ctx(ctx).Info().Str("app", made.Page).Msg("The GitHub App is created, and in use")
			s.connect(ctx, mux, accounts, settings.PublicURL, &made)
			return nil
		})
		s.SetupURL = cmp.Or(s.settings.PublicURL, s.URL) + "/setup?token=" + site.Setup.Token
	}
	site.Route(mux)
}

// pageServer implements web.Server, which Server's own methods would make part of the Go API.
type pageServer struct {
	*connections
	server *Server
}

func (p pageServer) Status() web.Status {
	current := p.Load()
	return web.Status{PublicURL: current.publicURL, Server: p.server.status(), App: current.app}
}

// RepoInfo implements web.Server.
func (c *connections) RepoInfo(ctx context.Context, repo forge.Repo) (forge.RepoInfo, error) {
	account, err := c.forgeOf(repo.Forge)
	if err != nil {
		return forge.RepoInfo{}, err
	}
	return account.Client(repo).Info(ctx)
}
