package runner

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// A site is where one job happens: a folder with its rooms, which are held to the job's limits together.
type site struct {
	runner *Runner
	place  place
	repo   string
	// checkout is the user's, on their own machine.
	checkout string
	watcher  *watcher
	// pattern has what the workspaces of all its rooms share.
	pattern git.Workspace
	// release lets the repository's mirror and cache expire again.
	release func()
}

// openSite returns the context in which the job must run.
func (r *Runner) openSite(ctx context.Context, j job.Job) (context.Context, *site, error) {
	p, err := r.storage.newPlace()
	if err != nil {
		return ctx, nil, err
	}
	s := &site{runner: r, place: p, repo: j.Repo, checkout: j.Checkout, release: r.storage.hold(j.Repo), pattern: git.Workspace{
		Branch: j.Branch, By: git.Committer{Name: j.Author.Name, Email: j.Author.Email}, Give: r.owner.Give,
	}}
	ctx, s.watcher = r.watch(ctx, p)
	return ctx, s, nil
}

// close follows that of each room.
func (s *site) close() {
	s.watcher.close()
	s.runner.storage.discard(string(s.place))
	s.release()
}

// checkOut fetches a job's commits, and opens the room in which its agents work.
func (e *execution) checkOut(ctx context.Context, remote git.Remote) (err error) {
	s, start := e.site, e.job.Start
	s.pattern.Mirror, err = e.runner.storage.fetch(ctx, e.job, remote, s.place)
	if err != nil {
		return err
	}
	if e.saved != nil && e.saved.Head != e.job.Base {
		if err := e.unbundle(ctx); err != nil {
			return err
		}
		start = e.saved.Head
	}
	if e.runner.local {
		s.pattern.UsersGit = remote.URL
	}
	var reading sync.WaitGroup
	var readErr error
	reading.Go(func() { e.filters, readErr = s.pattern.Mirror.FilterNames(ctx, e.job.Base) })
	e.agentsRoom, err = s.openAgentsRoom(ctx, e.job, start)
	reading.Wait()
	if err == nil && readErr != nil {
		e.close()
		e.agentsRoom = nil
		return readErr
	}
	if slices.ContainsFunc(e.filters, mayEncrypt) {
		e.held = newHoldback()
	}
	return err
}

func (e *execution) unbundle(ctx context.Context) error {
	file, err := os.Open(e.bundle)
	if err != nil {
		return err
	}
	defer file.Close()
	return e.runner.storage.withMirror(ctx, e.job.Repo, func(mirror *git.Repo) error {
		e.bundled, err = mirror.Unbundle(ctx, file, job.BundleRef)
		return err
	})
}
