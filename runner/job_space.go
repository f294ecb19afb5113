package runner

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// A jobSpace is where one job happens: a folder with its rooms, which are held to the job's limits together.
type jobSpace struct {
	runner *Runner
	dir    jobDir
	repo   string
	// checkout is the user's, on their own machine.
	checkout string
	watcher  *watcher
	// template has what the workspaces of all its rooms share.
	template git.Workspace
	// release lets the repository's mirror and cache expire again.
	release func()
}

// openSpace returns the context in which the job must run.
func (r *Runner) openSpace(ctx context.Context, j job.Job) (context.Context, *jobSpace, error) {
	p, err := r.storage.newJobDir()
	if err != nil {
		return ctx, nil, err
	}
	s := &jobSpace{runner: r, dir: p, repo: j.Repo, checkout: j.Checkout, release: r.storage.hold(j.Repo), template: git.Workspace{
		Branch: j.Branch, By: git.Committer{Name: j.Author.Name, Email: j.Author.Email}, Give: r.owner.Give,
	}}
	ctx, s.watcher = r.watch(ctx, p)
	return ctx, s, nil
}

// close follows that of each room.
func (s *jobSpace) close() {
	s.watcher.close()
	s.runner.storage.discard(string(s.dir))
	s.release()
}

// checkOut fetches a job's commits, and opens the room in which its agents work.
func (e *execution) checkOut(ctx context.Context, remote git.Remote) (err error) {
	s, start := e.space, e.job.Start
	s.template.Mirror, err = e.runner.storage.fetch(ctx, e.job, remote, s.dir)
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
		s.template.UsersGit = remote.URL
	}
	var reading sync.WaitGroup
	var readErr error
	reading.Go(func() { e.filters, readErr = s.template.Mirror.FilterNames(ctx, e.job.Base) })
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
