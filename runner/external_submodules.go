package runner

import (
	"context"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// fetchesAtOnce bounds a job's requests for submodules, and those for LFS objects.
const fetchesAtOnce = 4

// A submodule is one commit of another repository, which the runner has unless that was refused.
type submodule struct {
	repoSource
	refused string
	history git.SubmoduleHistory
	inner   []git.Submodule
	usesLFS bool
}

// A placedSubmodule is a submodule at its path in a room.
type placedSubmodule struct {
	*submodule
	git.Submodule
	// within is the submodule that it is nested in, or nil.
	within *placedSubmodule
	// key tells it from all others that the job may ask for.
	key, fullPath string
	depth         int
}

// findSubmodules fetches the submodules of a commit, and returns each before those that are nested in it.
func (c *externals) findSubmodules(ctx context.Context, history *git.Repo, commit string) (found []*placedSubmodule, err error) {
	outermost, err := history.Submodules(ctx, commit)
	if outermost == nil || err != nil {
		return nil, err
	}
	c.fetching.Lock()
	defer c.fetching.Unlock()
	for level := placeSubmodules(outermost, nil); len(level) > 0; {
		if err := c.fetchSubmodules(ctx, level, job.MaxSubmodules-len(found)); err != nil {
			return nil, err
		}
		var next []*placedSubmodule
		for _, module := range level {
			if module.refused != "" {
				c.noteUnfetched(job.Unfetched{Path: module.fullPath, Submodule: true, Reason: module.refused})
				continue
			}
			found, next = append(found, module), append(next, placeSubmodules(module.inner, module)...)
		}
		level = next
	}
	return found, nil
}

func placeSubmodules(modules []git.Submodule, within *placedSubmodule) (placed []*placedSubmodule) {
	var outer placedSubmodule
	if within != nil {
		outer = *within
	}
	for _, module := range modules {
		placed = append(placed, &placedSubmodule{
			Submodule: module, within: within, depth: outer.depth + 1,
			key: fmt.Sprintf("%s %q %s", outer.key, module.URL, module.Commit), fullPath: path.Join(outer.fullPath, module.Path),
		})
	}
	return placed
}

// fetchSubmodules gives each its submodule, and refuses those past a number.
func (c *externals) fetchSubmodules(ctx context.Context, modules []*placedSubmodule, most int) error {
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(fetchesAtOnce)
	var asked []*placedSubmodule
	for i, module := range modules {
		switch known := c.submodules[module.key]; {
		case module.URL == "":
			module.submodule = &submodule{refused: ".gitmodules has no URL for it"}
		case module.IsSkipped:
			module.submodule = &submodule{refused: ".gitmodules has `update = none` for it"}
		case module.depth > job.MaxSubmoduleDepth || i >= most:
			module.submodule = &submodule{refused: fmt.Sprintf("a job gets up to %d submodules, nested up to %d deep", job.MaxSubmodules, job.MaxSubmoduleDepth)}
		case known != nil:
			module.submodule = known
		default:
			module.submodule, asked = &submodule{}, append(asked, module)
			fetches.Go(func() error {
				if err := c.fetchSubmodule(ctx, module); err != nil {
					return fmt.Errorf("fetch the submodule %s: %w", module.fullPath, err)
				}
				return nil
			})
		}
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	for _, module := range asked {
		c.submodules[module.key] = module.submodule
	}
	return nil
}

// fetchSubmodule asks even if the runner has the commit, since that may have been for someone else.
func (c *externals) fetchSubmodule(ctx context.Context, module *placedSubmodule) (err error) {
	outer := c.own
	if module.within != nil {
		outer = module.within.repoSource
	}
	module.repoSource, module.refused, err = outer.submodule(ctx, module.Submodule)
	if module.refused != "" || err != nil {
		return err
	}
	c.mu.Lock()
	c.releases = append(c.releases, c.storage.preventExpiry(module.repo))
	c.mu.Unlock()
	fetch := func() error {
		return c.storage.fetchWithRetry(ctx, module.repo, func(mirror *git.Repo) error { return module.read(ctx, mirror) })
	}
	err = fetch()
	if err != nil && c.storage.repairMirror(ctx, module.repo, err) {
		err = fetch()
	}
	if err != nil {
		return err
	}
	return c.storage.lfsFolder(module.repo).Make()
}

func (module *placedSubmodule) read(ctx context.Context, mirror *git.Repo) (err error) {
	if err := mirror.ShareObjects(ctx); err != nil {
		return err
	}
	module.history, err = mirror.FetchHistory(ctx, module.remote, module.Commit)
	if err != nil {
		return err
	}
	filters, err := mirror.FilterNames(ctx, module.Commit)
	if err != nil {
		return err
	}
	module.usesLFS = slices.Contains(filters, lfs.Filter)
	module.inner, err = mirror.Submodules(ctx, module.Commit)
	return err
}

func (r *room) fillSubmodules(ctx context.Context) error {
	if r.submodules == nil {
		return nil
	}
	trees := map[*placedSubmodule]*git.Workspace{nil: r.tree}
	for _, module := range r.submodules {
		tree, err := trees[module.within].FillSubmodule(ctx, module.Submodule, module.history)
		if err != nil {
			return err
		}
		trees[module] = tree
		if !module.usesLFS {
			continue
		}
		if store := module.objects(ctx); store != nil {
			tree.LFS = r.space.externals.lfsOf(module.repo, store, module.fullPath)
		}
		if err := tree.FillLFS(ctx); err != nil {
			return err
		}
	}
	return r.tree.SettleSubmodules(ctx)
}

// movesSubmodules reports whether a room would need others at a commit that changes some paths.
func (r *room) movesSubmodules(ctx context.Context, commit string, changed []string) bool {
	if slices.Contains(changed, git.ModulesFile) {
		return true
	}
	if !r.tree.HasModulesFile() {
		return false
	}
	before, err := r.tree.List(ctx, r.tree.Head())
	after, afterErr := r.tree.List(ctx, commit)
	return err != nil || afterErr != nil || slices.ContainsFunc(changed, func(name string) bool { return before[name].IsSubmodule() || after[name].IsSubmodule() })
}
