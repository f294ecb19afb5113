package runner

import (
	"context"
	"sync"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/image"
	"github.com/agentharness/agent-harness/runner/shelf"
)

// A jobSpace is where one job happens: a folder with its rooms, which are held to the job's limits together.
type jobSpace struct {
	runner *Runner
	dir    jobDir
	repo   string
	// checkout is the user's, on their own machine.
	checkout string
	watcher  *limitWatcher
	// template has what the workspaces of all its rooms share.
	template git.Workspace
	// externals is nil in a warm-up, which has no token to ask for them with.
	externals *externals
	// release lets the repository's mirror and cache expire again.
	release func()

	// imageName is run.image, and image the root of its rooms, once that has been taken. fullName is what logins are granted to.
	imageName, fullName string
	image               *image.Image

	install job.Install
	// secrets are the variables that the install gets, if its files are those of the commit trunk.
	secrets []string
	trunk   string
	// hostTools is taken once, so that a snapshot's key holds for the whole job.
	hostTools func() string
	// first has the layers of the job's first room, and shared the checkout that is under its rooms, if any.
	first  roomLayers
	shared *sharedCheckout
	// preloading is the check of the shared checkout that it will most likely use.
	preloading sync.WaitGroup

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
	s := &jobSpace{runner: r, dir: p, repo: j.Repo, checkout: j.Checkout, release: r.storage.preventExpiry(j.Repo), template: git.Workspace{
		Branch: j.Branch, By: git.Committer{Name: j.Author.Name, Email: j.Author.Email}, Give: r.owner.Give,
	}}
	s.install, s.secrets, s.trunk, s.listings = j.Install, r.installSecretsOf(j), j.Trunk, map[string]git.Listing{}
	s.imageName, s.fullName = j.RootImage, j.FullName
	s.hostTools = sync.OnceValue(func() string { return digestPrograms(r.path()) })
	ctx, s.watcher = r.watchLimits(ctx, p)
	s.preloading.Go(func() { s.preloadLatestCheckout(ctx) })
	return ctx, s, nil
}

// close must follow the closing of each room.
func (s *jobSpace) close() {
	s.watcher.close()
	s.preloading.Wait()
	s.runner.storage.discard(string(s.dir))
	for _, item := range s.items {
		item.Release()
	}
	if s.image != nil {
		s.image.Release()
	}
	s.release()
}

// listFiles remembers the files of each commit. lender is nil for one of the mirror.
func (s *jobSpace) listFiles(ctx context.Context, commit string, lender *git.Workspace) (files git.Listing, err error) {
	if lender != nil {
		return lender.ListUncached(ctx, commit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listings[commit] == nil {
		s.listings[commit], err = s.template.Mirror.Listing(ctx, commit)
	}
	return s.listings[commit], err
}

// knownFiles is nil for a commit that list has not been asked about.
func (s *jobSpace) knownFiles(commit string) git.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listings[commit]
}

// borrowItem is the shelf's Get, and holds the item until the job ends.
func (s *jobSpace) borrowItem(ctx context.Context, key string, fill func(dir string) error) (*shelf.Item, error) {
	if item := s.heldItem(key); item != nil {
		return item, nil
	}
	item, err := s.runner.storage.shelf.Get(ctx, key, fill)
	if err == nil {
		s.holdItem(item)
	}
	return item, err
}

func (s *jobSpace) holdItem(item *shelf.Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, item)
}

func (s *jobSpace) heldItem(key string) *shelf.Item {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slicesx.Find(s.items, func(item *shelf.Item) bool { return item.Key == key })
}
