package runner

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/runner/shelf"
)

const (
	// leastSharedFiles is about where git takes longer to write a checkout than an overlay takes to mount.
	leastSharedFiles = 500
	// maxSharedChanges is how far a room's commit may be from the checkout under it.
	maxSharedChanges = 1000
	// maxSharedCheckouts is for each repository, whose branches may be far apart.
	maxSharedCheckouts = 3
)

// A sharedCheckout has the files of a commit, as the lower layer of any room whose commit is near that one. Only git wrote it.
//
// It must be newer than the room's snapshot and cache, as a fresh checkout is. Tools that go by
// the times of files would otherwise take what was built from other sources for up to date.
type sharedCheckout struct {
	*shelf.Item
	commit string
}

func (c *sharedCheckout) files() string { return filepath.Join(c.Dir, workFolder) }
func (c *sharedCheckout) index() string { return filepath.Join(c.Dir, "index") }

// differ is the mirror, or a workspace that has commits of its own.
type differ interface {
	ChangedPaths(ctx context.Context, span git.Span) ([]string, error)
}

// canSwitchInPlace reports whether a checkout on a snapshot, which may be nil, becomes as a fresh one by changing some files.
// New attributes can change how any file is written, and a file that is deleted would still hide the snapshot's.
func canSwitchInPlace(changed []string, under *snapshot) bool {
	return !slices.ContainsFunc(changed, func(file string) bool { return path.Base(file) == git.AttributesFile || under.has(file) })
}

// changesFrom returns the files that differ from another commit, and whether that commit's checkout can lie under these layers.
func (f roomLayers) changesFrom(ctx context.Context, commits differ, from string) (changed []string, isNear bool) {
	if from == f.commit {
		return nil, true
	}
	changed, err := commits.ChangedPaths(ctx, git.Span{From: from, To: f.commit}) // it fails for a commit that was pruned
	return changed, err == nil && len(changed) <= maxSharedChanges && canSwitchInPlace(changed, f.snapshot)
}

// withCheckout adds a shared checkout, if that suits the other layers.
func (f roomLayers) withCheckout(ctx context.Context, commits differ, shared *sharedCheckout) roomLayers {
	if shared == nil || f.snapshot != nil && !shared.MadeAt.After(f.snapshot.MadeAt) {
		return f
	}
	if changed, isNear := f.changesFrom(ctx, commits, shared.commit); isNear {
		f.shared, f.changed = shared, changed
	}
	return f
}

func (s *jobSpace) checkoutPrefix() string { return "checkout/" + s.repo + "/" }

// preloadLatestCheckout has the shelf check the newest shared checkout while the job's commits are fetched.
func (s *jobSpace) preloadLatestCheckout(ctx context.Context) {
	if keys := s.runner.storage.shelf.Keys(s.checkoutPrefix()); len(keys) > 0 {
		s.borrowNewer(ctx, keys[0], time.Time{})
	}
}

// shareCheckout finds or makes a shared checkout for a commit of the mirror. It is nil where a plain checkout is better.
func (s *jobSpace) shareCheckout(ctx context.Context, f roomLayers) (*sharedCheckout, error) {
	if !s.runner.settings.Sandboxed() || s.runner.lacksOverlays.Load() {
		return nil, nil
	}
	s.preloading.Wait()
	store, prefix := s.runner.storage.shelf, s.checkoutPrefix()
	notBefore := s.runner.storage.caches.current(s.repo).MadeAt
	if f.snapshot != nil && f.snapshot.MadeAt.After(notBefore) {
		notBefore = f.snapshot.MadeAt
	}
	kept := store.Keys(prefix)
	for _, key := range kept {
		commit := strings.TrimPrefix(key, prefix)
		if _, isNear := f.changesFrom(ctx, s.template.Mirror, commit); !isNear || !s.runner.hasOverlays(ctx) {
			continue
		}
		if item := s.borrowNewer(ctx, key, notBefore); item != nil {
			return &sharedCheckout{Item: item, commit: commit}, nil
		}
	}
	files, err := s.listFiles(ctx, f.commit, nil)
	if err != nil || len(files) < leastSharedFiles || !s.runner.hasOverlays(ctx) {
		return nil, err
	}
	item, err := store.Get(ctx, prefix+f.commit, func(dir string) error { return s.writeCheckout(ctx, f.commit, dir) })
	if err != nil {
		return nil, err
	}
	s.holdItem(item)
	kept = store.Keys(prefix)
	for _, key := range kept[min(len(kept), maxSharedCheckouts):] {
		store.Forget(key)
	}
	return &sharedCheckout{Item: item, commit: f.commit}, nil
}

// borrowNewer drops an item that is too old, and returns nil for it, and for one that is damaged.
func (s *jobSpace) borrowNewer(ctx context.Context, key string, than time.Time) *shelf.Item {
	item, err := s.borrowItem(ctx, key, nil)
	if err != nil {
		return nil
	}
	if !item.MadeAt.After(than) {
		s.runner.storage.shelf.Forget(key)
		return nil
	}
	return item
}

func (s *jobSpace) writeCheckout(ctx context.Context, commit, dir string) error {
	r, made := s.newRoom("shared"), sharedCheckout{Item: &shelf.Item{Dir: dir}}
	defer r.close()
	if err := r.makeFolders(ctx, emptyCache); err != nil {
		return err
	}
	if err := r.openGitBox(ctx); err != nil {
		return err
	}
	if err := r.tree.Create(ctx, commit); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(r.tree.Dir, ".git")), os.Rename(r.tree.Dir, made.files()), os.Rename(r.tree.Index(), made.index()))
}
