package app

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/queue"
	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/internal/store"
)

func (s *Server) openStore(ctx context.Context) error {
	name, leave, err := s.reconciler.Data.Occupy()
	if err != nil {
		return err
	}
	if path, isSQLite := store.SQLitePath(s.settings.DatabaseURL, s.reconciler.Data.Database()); isSQLite {
		s.settings.Runner.SecretFiles = append(s.settings.Runner.SecretFiles, path, path+"-wal")
		s.store, err = store.Open(ctx, path)
	} else {
		s.warnOfLocalSecrets(ctx)
		s.store, err = store.OpenPostgres(ctx, s.settings.DatabaseURL, name)
	}
	if err != nil {
		return errors.Join(err, leave())
	}
	s.closeStore = func() error { return errors.Join(s.store.Close(), leave()) }
	s.queue, err = queue.Attach(ctx, s.store)
	if err == nil {
		err = s.store.RequireCatchUp(ctx)
	}
	if err != nil {
		return errors.Join(err, s.closeStore())
	}
	return nil
}

// warnOfLocalSecrets is for a shared database, which never gets them: a copy of it must not give access to the forge.
func (s *Server) warnOfLocalSecrets(ctx context.Context) {
	if s.madeApp != nil {
		zerolog.Ctx(ctx).Warn().Msgf("The App's key is only in this data folder's %s; keep a copy, and give its values to every server as settings", setup.AppFile)
	}
	if s.madeAdminToken {
		zerolog.Ctx(ctx).Warn().Msg("The admin token works only on this server; with several, give all the same HARNESS_ADMIN_TOKEN")
	}
}
