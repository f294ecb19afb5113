package web

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/singleflight"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/store"
)

const (
	// privacyCacheTime spares the forge a request for each refresh of a live page.
	privacyCacheTime = 5 * time.Second
	// privacyTimeout is how long a page waits for the forge, before it shows only the summary.
	privacyTimeout = 5 * time.Second
)

var runKey = regexp.MustCompile(`^[A-Z2-7]{26,64}$`)

// privacy is what the forges have lately said of repositories.
type privacy struct {
	asking singleflight.Group
	// confirmed has, by a repository's key, the time.Time at which it was last private.
	confirmed sync.Map
}

// findRun returns nil once it has answered that there is none. A link that has ended looks like one that never was.
func (s *Site) findRun(x *exchange) (entry *store.RunEntry, traces []store.Trace, err error) {
	if err := s.identify(x); err != nil {
		return nil, nil, err
	}
	key := x.PathValue("key")
	if runKey.MatchString(key) {
		entry, err = s.Store.RunByKey(x.Context(), key)
		if err != nil {
			return nil, nil, err
		}
	}
	if entry != nil && (x.admin || entry.LinkAccess() != store.OpensNothing) {
		traces, err = s.Store.Traces(x.Context(), entry.RepoKey, entry.ID)
		return entry, traces, err
	}
	missing := notice{Heading: "No such run", Text: "The link may have been cut short, or it has ended."}
	if !x.admin {
		missing.Link, missing.Label = x.signInLink(), "Sign in"
	}
	return nil, nil, x.showNotice(http.StatusNotFound, missing)
}

// seesAll reports whether a request may have a run's prompts and output. No webhook is
// relied on to tell that a repository has turned public: the forge is asked, unless it was within fresh.
func (s *Site) seesAll(x *exchange, entry *store.RunEntry, fresh time.Duration) bool {
	if x.admin || entry.LinkAccess() != store.OpensAll {
		return x.admin
	}
	stored, _ := s.privacy.confirmed.Load(entry.RepoKey)
	if at, ok := stored.(time.Time); ok && time.Since(at) < fresh {
		return true
	}
	private, err, _ := s.privacy.asking.Do(strconv.FormatInt(entry.RepoKey, 10), func() (any, error) {
		return s.askPrivacy(context.WithoutCancel(x.Context()), entry)
	})
	if err != nil {
		zerolog.Ctx(x.Context()).Warn().Err(err).Str("repo", entry.Repo.Name).Msg("Cannot tell whether the repository is private, so a run's link shows only a summary")
	}
	return private == true
}

func (s *Site) askPrivacy(ctx context.Context, entry *store.RunEntry) (bool, error) {
	s.privacy.confirmed.Delete(entry.RepoKey)
	asking, stop := context.WithTimeout(ctx, privacyTimeout)
	defer stop()
	info, err := s.Server.RepoInfo(asking, entry.Repo)
	switch {
	case err != nil:
		return false, err
	case !info.Private:
		return false, s.Store.NarrowLinks(ctx, entry.RepoKey)
	}
	s.privacy.confirmed.Store(entry.RepoKey, time.Now())
	return true, nil
}

func (s *Site) endLink(x *exchange) error {
	page := render.RunsPath + x.PathValue("key")
	if err := s.identify(x); err != nil {
		return err
	}
	if !x.admin {
		return s.askForToken(x, signInForm{Next: page})
	}
	entry, _, err := s.findRun(x)
	if entry == nil || err != nil {
		return err
	}
	if err := s.Store.EndLink(x.Context(), entry.Key); err != nil {
		return err
	}
	zerolog.Ctx(x.Context()).Info().Str("repo", entry.Repo.Name).Str("run", entry.ID).Msg("A run's link was ended")
	x.goTo(page)
	return nil
}
