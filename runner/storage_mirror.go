package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	// jobRefs has a ref for each job's folder, which keeps a running job's commits from being pruned.
	jobRefs = "refs/places/"
	// fetchRetryTime outlasts a restart of the server.
	fetchRetryTime = time.Minute
)

// withMirror lends a repository's mirror to one caller at a time.
func (s *storage) withMirror(ctx context.Context, repo string, use func(*git.Repo) error) error {
	dir := s.path("mirrors", repo)
	return s.mirrors.Use(ctx, dir, func() error {
		mirror, err := git.OpenMirror(ctx, dir)
		if err != nil {
			return err
		}
		defer mirror.Close()
		return use(mirror)
	})
}

// fetch brings a job's commits into its repository's mirror.
func (s *storage) fetch(ctx context.Context, j job.Job, remote git.Remote, p jobDir) (fetched *git.Repo, err error) {
	ref := jobRefs + filepath.Base(string(p))
	attempt := func(mirror *git.Repo) error {
		fetched = mirror
		if err := mirror.ShareObjects(ctx); err != nil {
			return err
		}
		if err := mirror.FetchInto(ctx, remote, cmp.Or(j.Ref, j.Start), ref); err != nil {
			return err
		}
		if has, err := mirror.HasCommit(ctx, j.Start); has || err != nil {
			return err
		}
		return mirror.FetchInto(ctx, remote, j.Start, ref) // the ref was rewritten since the job was made
	}
	if err := s.fetchWithRetry(ctx, j.Repo, attempt); err != nil {
		return nil, fmt.Errorf("fetch the job's commits: %w", err)
	}
	return fetched, nil
}

func (s *storage) fetchWithRetry(ctx context.Context, repo string, fetch func(*git.Repo) error) error {
	unreachable := func(err error) bool { return errors.Is(err, git.ErrUnreachable) }
	return pause.Retry(ctx, time.Now().Add(fetchRetryTime), unreachable, func() error { return s.withMirror(ctx, repo, fetch) })
}

// repairMirror empties a mirror if cause came of damage to it, and reports whether it did.
func (s *storage) repairMirror(ctx context.Context, repo string, cause error) (mended bool) {
	if _, ok := errors.AsType[*git.Error](cause); !ok {
		return false
	}
	err := s.withMirror(ctx, repo, func(mirror *git.Repo) error {
		damage := mirror.FindDamage(ctx, cause)
		mended = damage != nil
		if !mended {
			return nil
		}
		s.log.Warn().Err(damage).Str("repo", repo).Msg("Rebuilding a damaged mirror")
		return mirror.Rebuild(ctx)
	})
	return mended && err == nil
}

func (s *storage) tidyMirrorLater(repo string) {
	s.cleanups.Go(func() {
		err := s.withMirror(s.closing, repo, func(mirror *git.Repo) error { return mirror.Tidy(s.closing) })
		if err != nil && s.closing.Err() == nil {
			s.log.Warn().Err(err).Str("repo", repo).Msg("A mirror could not be packed")
		}
	})
}
