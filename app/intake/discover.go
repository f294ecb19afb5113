package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
)

// reposPerInterval stretches the wait between two listings, which cost a request for each hundred.
const reposPerInterval = 20

// Discover keeps looking for the repositories that the scope names, until ctx ends. It tells searched how each search ended.
func (s *Sweeper) Discover(ctx context.Context, searched func(error)) {
	for failures := 0; ; {
		known, err := s.Store.ReposOn(ctx, s.Forge.Kind())
		wait := s.Interval * time.Duration(max(10, len(known)/reposPerInterval))
		if err == nil {
			err = s.discover(ctx, known)
		}
		if ctx.Err() == nil {
			searched(err)
		}
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			zerolog.Ctx(ctx).Error().Err(err).Str("forge", string(s.Forge.Kind())).Msg("Cannot find the repositories of HARNESS_REPOS, and will try again")
			failures++
			wait = min(wait, s.Interval*time.Duration(failures))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		case <-s.LookAgain:
		}
	}
}

func (s *Sweeper) discover(ctx context.Context, known []forge.Repo) error {
	byName := map[string]forge.Repo{}
	for _, repo := range known {
		byName[strings.ToLower(repo.Name)] = repo
	}
	var repos []forge.Repo
	var errs []error
	names := s.Scope.Names()
	if len(s.Scope) == 0 || len(names) < len(s.Scope) {
		all, err := s.Forge.Repos(ctx)
		repos, errs = slices.DeleteFunc(all, func(r forge.Repo) bool { return !s.Scope.Serves(r.Name) }), append(errs, err)
	}
	for _, name := range names {
		// Each costs a request. A few are asked for again, since a name can pass to another repository.
		if _, isKnown := byName[strings.ToLower(name)]; isKnown && len(names) > 10 {
			continue
		}
		if repo, err := s.Forge.Repo(ctx, name); err == nil {
			repos = append(repos, repo)
		} else if !s.SharedScope || !errors.Is(err, forge.ErrNotFound) {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	for _, repo := range repos {
		if byName[strings.ToLower(repo.Name)] != repo {
			_, err := s.Store.AddEvents(ctx, repo)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
