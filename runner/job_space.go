package runner

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/image"
	"github.com/agentharness/agent-harness/runner/shelf"
	"golang.org/x/sync/errgroup"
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
	// contents is nil in a warm-up, which has no token to ask for them with.
	contents *contents
	// release lets the repository's mirror and cache expire again.
	release func()

	// imageName is run.image, and image the root of its rooms, once that has been taken. fullName is what logins are granted to.
	imageName, fullName string
	image               *image.Image

	install job.Install
	// secrets are the variables that the install gets, if its files are those of the commit trunk.
	secrets []string
	trunk   string
	// first is the footing of the job's first room, and shared the checkout that is under its rooms, if any.
	first  footing
	shared *sharedCheckout
	// readying is the check of the shared checkout that it will most likely use.
	readying sync.WaitGroup

	mu       sync.Mutex
	items    []*shelf.Item
	listings map[string]git.Listing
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
	s.install, s.secrets, s.trunk, s.listings = j.Install, r.installSecretsOf(j), j.Trunk, map[string]git.Listing{}
	s.imageName, s.fullName = j.RootImage, j.FullName
	ctx, s.watcher = r.watch(ctx, p)
	s.readying.Go(func() { s.readyLatestCheckout(ctx) })
	return ctx, s, nil
}

// close follows that of each room.
func (s *jobSpace) close() {
	s.watcher.close()
	s.readying.Wait()
	s.runner.storage.discard(string(s.dir))
	for _, item := range s.items {
		item.Release()
	}
	if s.image != nil {
		s.image.Release()
	}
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
	on, err := e.prepareEnvironment(ctx, remote, start)
	if err != nil {
		return err
	}
	var reading errgroup.Group
	reading.Go(func() error { return e.readFilters(ctx) })
	e.agentsRoom, err = s.openAgentsRoom(ctx, e.job, on)
	if readErr := reading.Wait(); err == nil && readErr != nil {
		e.close()
		e.agentsRoom = nil
		return readErr
	}
	if on.snapshot != nil {
		e.setUpAt = time.Now()
	}
	return err
}

// prepareEnvironment gets the image, the snapshot and the shared checkout for the agents' room.
func (e *execution) prepareEnvironment(ctx context.Context, remote git.Remote, commit string) (on footing, err error) {
	if err := e.space.fetchTrunk(ctx, remote); err != nil {
		return on, err
	}
	if err := e.takeImage(ctx); err != nil {
		return on, err
	}
	on, err = e.space.layFirst(ctx, commit, e.installShown)
	if err != nil || on.snapshot == nil {
		return on, err
	}
	return on, e.leaveOutInstalled(ctx, on)
}

// readFilters does not ask git about a base that is known to have no attributes.
func (e *execution) readFilters(ctx context.Context) (err error) {
	files := slices.Collect(maps.Keys(e.space.listed(e.job.Base)))
	if files != nil && !slices.ContainsFunc(files, func(file string) bool { return path.Base(file) == git.AttributesFile }) {
		return nil
	}
	e.filters, err = e.space.template.Mirror.FilterNames(ctx, e.job.Base)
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
