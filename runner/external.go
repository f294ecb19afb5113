package runner

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// externals are what a job's commits only point to: LFS objects and submodules. Each is asked
// for once, so that all rooms have the same, and what cannot be had is noted. A warm-up has none.
type externals struct {
	storage *storage
	own     repoSource
	// lfsBudget is how much of LFS objects a room may have.
	lfsBudget int64

	// fetching is held by the room that fetches, and guards what follows it.
	fetching   sync.Mutex
	objects    map[objectKey]lfs.RefusedError
	lfsBytes   int64
	submodules map[string]*submodule

	mu sync.Mutex
	// lfs is nil until the job's own repository is known to use it.
	lfs       *git.LFS
	store     lfs.Store
	unfetched map[string]job.Unfetched
	releases  []func()
}

func (s *jobSpace) newExternals(own repoSource) *externals {
	// The agent's room, three clean rooms and the runner's own copy each take that much.
	const copies = 5
	return &externals{
		storage: s.runner.storage, own: own, lfsBudget: s.watcher.limits.Disk / copies,
		objects: map[objectKey]lfs.RefusedError{}, submodules: map[string]*submodule{}, unfetched: map[string]job.Unfetched{},
	}
}

func (c *externals) close() {
	for _, release := range c.releases {
		release()
	}
}

func (c *externals) noteUnfetched(left job.Unfetched) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unfetched[left.Path] = left
}

// unfetched lists what the rooms lack, submodules first.
func (e *execution) unfetched() []job.Unfetched {
	c := e.space.externals
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.SortedFunc(maps.Values(c.unfetched), func(a, b job.Unfetched) int { return cmp.Compare(a.Path, b.Path) })
	all = append(slicesx.Filter(all, func(u job.Unfetched) bool { return u.Submodule }), slicesx.Filter(all, func(u job.Unfetched) bool { return !u.Submodule })...)
	all = all[:min(len(all), job.MaxUnfetched)]
	for i, left := range all {
		all[i].Path, all[i].Reason = e.sanitize(left.Path, maxActivity), e.sanitize(left.Reason, maxReason)
	}
	return all
}

// externalRules tell an agent what it has of them, and what it may change.
func (e *execution) externalRules() (rules []string) {
	others := e.filters
	if e.tree.LFS != nil {
		others = slicesx.Filter(others, mayEncrypt)
		rules = append(rules, "Files in Git LFS are here with their real content. Write them as any others, of up to 2 GiB: they are committed as pointers and uploaded for you.")
	}
	if len(others) > 0 {
		rules = append(rules, "A file that .gitattributes gives a filter ("+strings.Join(others, ", ")+") is here as it is stored. "+
			"You may move or delete one, but one that you write cannot be committed, and stops the work.")
	}
	if left := e.unfetched(); len(left) > 0 {
		lines := slicesx.Map(left, func(u job.Unfetched) string { return u.Path + ": " + u.Reason })
		rules = append(rules, "These could not be fetched, here or for the checks. A submodule's folder is then empty, and an LFS file has only its pointer:\n\n"+
			excerpt.Quoted(strings.Join(lines, "\n"))+"\n")
	}
	return rules
}

// findExternals fetches the submodules. It comes before the room's boxes are opened, since they must see the submodules' histories.
func (r *room) findExternals(ctx context.Context) (err error) {
	c := r.space.externals
	if c == nil || c.own.supplier == nil {
		return nil
	}
	if !r.surelyLacks(git.ModulesFile) {
		// A workspace's store is the runner's own, and can be read as a mirror while the workspace is in use.
		history := r.tree.Mirror
		if r.tree.Lender != nil {
			history, err = git.OpenMirror(ctx, r.tree.Lender.Store)
			if err != nil {
				return err
			}
		}
		r.submodules, err = c.findSubmodules(ctx, history, r.layers.commit)
	}
	r.lfsFolders = []string{string(c.storage.lfsFolder(c.own.repo))}
	for _, module := range r.submodules {
		r.histories = append(r.histories, module.history.Mirror.Objects())
		r.lfsFolders = append(r.lfsFolders, string(c.storage.lfsFolder(module.repo)))
	}
	return cmp.Or(err, c.storage.lfsFolder(c.own.repo).Make())
}

// surelyLacks reports whether the room's commit is known to have no such file, without a process.
func (r *room) surelyLacks(file string) bool {
	if shared := r.layers.shared; shared != nil && !slices.Contains(r.layers.changed, file) {
		_, err := os.Lstat(filepath.Join(shared.files(), file))
		return errors.Is(err, fs.ErrNotExist)
	}
	files := r.space.knownFiles(r.layers.commit)
	return files != nil && files[file] == git.Entry{}
}

// fillExternals follows the checkout, before anything has run in the room.
func (r *room) fillExternals(ctx context.Context) error {
	if err := r.fillSubmodules(ctx); err != nil {
		return err
	}
	return r.fillLFS(ctx)
}
