package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

func (s *Server) configure(ctx context.Context, settings config.Server) (err error) {
	if strings.TrimSpace(settings.Listen) == "" { // it would listen on all interfaces
		return errors.New("HARNESS_LISTEN is empty; give it a value, or leave it out for the default")
	}
	if err := s.resolve(settings); err != nil {
		return err
	}
	if _, err := git.Installed(); err != nil {
		return err
	}
	s.accounts, err = providers.Connect(s.settings)
	if err != nil {
		return err
	}
	s.reconciler.Policy.DailyTokens = s.settings.DailyTokens
	s.reconciler.Policy.RunsPerPerson = s.settings.RunsPerPerson
	s.reconciler.By = git.Committer{Name: s.settings.CommitterName, Email: s.settings.CommitterEmail}
	if s.settings.SigningKey != "" {
		s.reconciler.By.Key, err = git.ParseSigningKey([]byte(s.settings.SigningKey))
		if err != nil {
			return err
		}
	}
	s.reconciler.Data, err = datadir.Make(s.settings.DataDir)
	if err != nil {
		return err
	}
	if err := s.ensureAdminToken(); err != nil {
		return err
	}
	limits, err := quota.Read(s.settings.Runner)
	s.disk = limits.Gauge("server", string(s.reconciler.Data), *zerolog.Ctx(ctx))
	return err
}

// resolve completes settings with what the set-up page has stored, and with the secrets in files.
func (s *Server) resolve(settings config.Server) (err error) {
	settings, s.madeApp, err = setup.Recall(settings)
	if err != nil {
		return err
	}
	settings.PublicURL, err = setup.PublicURL(settings.PublicURL)
	if err != nil {
		return fmt.Errorf("HARNESS_PUBLIC_URL: %w", err)
	}
	s.settings, err = settings.Resolved()
	return err
}

// ensureAdminToken needs the data folder.
func (s *Server) ensureAdminToken() (err error) {
	s.madeAdminToken = s.settings.AdminToken == ""
	if s.madeAdminToken {
		s.settings.AdminToken, err = setup.AdminToken(string(s.reconciler.Data))
		s.settings.Runner.Secrets = append(s.settings.Runner.Secrets, s.settings.AdminToken)
	}
	return err
}
