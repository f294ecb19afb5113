package app

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/app/queue"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/store"
)

// unservedWait is how long a repository that is out of the settings waits for another look at them, or at another server's.
const unservedWait = time.Minute

const expireEvery = time.Hour

var errUnserved = errors.New("it has unfinished runs, but its forge or its name is not in this server's settings")

func (s *Server) startWorkers(ctx context.Context) {
	log := zerolog.Ctx(ctx)
	served := func(repo store.Repo) *connection {
		if !intake.Scope(s.settings.Repos).Serves(repo.Name) {
			return nil
		}
		return s.connections.to(repo.Forge)
	}
	work := queue.Work{
		Pass: func(ctx context.Context, lease *store.Lease) error {
			account := served(lease.Repo)
			if account == nil {
				return postpone(ctx, lease)
			}
			log := log.With().Str("repo", lease.Repo.Name).Logger()
			err := s.reconciler.Pass(log.WithContext(ctx), lease, account.Client(lease.Repo.Repo))
			if err != nil {
				log.Error().Err(err).Msg("A pass failed, and will be tried again")
				account.probe.AskSoon()
			}
			return err
		},
		Sweep: func(ctx context.Context, repo store.Repo) (store.Cursor, time.Time) {
			account := served(repo)
			if account == nil {
				return repo.Cursor, time.Now().Add(unservedWait)
			}
			cursor, next := account.sweeper.Sweep(log.WithContext(ctx), repo)
			if cursor.Fault != "" {
				account.probe.AskSoon()
			}
			return cursor, next
		},
	}
	s.parts.Go(func() error { return s.queue.Serve(ctx, work) })
	s.parts.Go(func() error { s.expire(ctx); return nil })
}

// postpone keeps what a repository is owed while it is out of the settings. With runs that
// cannot go on, it counts as failing: the overview then says why, and they leave their authors' limits.
func postpone(ctx context.Context, lease *store.Lease) error {
	stranded, err := lease.OpenRuns(ctx)
	if err != nil {
		return err
	}
	if len(stranded) > 0 {
		return errUnserved
	}
	return lease.WakeBy(ctx, time.Now().Add(unservedWait))
}

// expire removes what is too old, now and then, until ctx ends.
func (s *Server) expire(ctx context.Context) {
	for {
		err := errors.Join(s.reconciler.Mirrors.Expire(s.reconciler.Data, time.Now()), s.store.Expire(ctx, time.Now()))
		if err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Error().Err(err).Msg("Cannot remove old records, and will try again")
		}
		if !pause.For(ctx, expireEvery) {
			return
		}
	}
}
