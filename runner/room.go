package runner

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// In a sandbox, all rooms have their cache in one place, and all clean rooms their other
// folders too. Build caches go by path, and would otherwise never hit.
const (
	cacheInside = sandbox.OwnFolder + "/cache"
	workInside  = sandbox.OwnFolder + "/work"
	homeInside  = sandbox.OwnFolder + "/home"
)

// A room is a checkout with a home, a cache and processes that no other room sees.
type room struct {
	space *jobSpace
	dir   string
	tree  *git.Workspace
	// workDir and homeDir are those folders as its commands see them.
	workDir, homeDir string

	layers roomLayers
	// overlaid has the layered folders that are overlays, which overlays holds.
	overlaid map[string]sandbox.Overlay
	overlays *sandbox.Overlays
	// hasNoHistory keeps git's objects from its commands.
	hasNoHistory bool

	box   *sandbox.Box
	proxy *sandbox.Proxy // nil on a user's own machine
	// submodules are the room's, with the folders of their histories, and of all LFS objects.
	submodules            []*placedSubmodule
	histories, lfsFolders []string
	// outages has the failures of the model that the proxy sees.
	outages modelOutages
	env     []string // for setup and verify
	// trustEnv is the part of env that names the runner's certificate authorities.
	trustEnv []string
	// gitBox is a second sandbox, for the harness's own git alone.
	gitBox *sandbox.Box

	// onEnd follows the end of its processes, and onClose that of its files.
	onEnd, onClose []func()
	closing        sync.Once
}

func (s *jobSpace) newRoom(name string) *room {
	r, tree := &room{space: s, dir: s.dir.path(name)}, s.template
	tree.Dir, tree.Store = r.path(workFolder), r.path("git")
	r.tree, r.workDir, r.homeDir = &tree, tree.Dir, r.path(homeFolder)
	return r
}

func (r *room) path(name string) string { return filepath.Join(r.dir, name) }

// openCleanRoom checks out a commit of the mirror or of lender, which may be nil.
func (s *jobSpace) openCleanRoom(ctx context.Context, name string, layers roomLayers, lender *git.Workspace, cache cacheUse) (*room, error) {
	r := s.newRoom(name)
	r.tree.Lender = lender
	if s.runner.settings.Sandboxed() {
		r.workDir, r.homeDir = workInside, homeInside
	}
	return r, r.open(ctx, layers, cache, "")
}

// open closes the room if it fails. With no agent's name, its proxy leads to no model.
func (r *room) open(ctx context.Context, layers roomLayers, cache cacheUse, agentName string, writable ...string) error {
	r.layers = layers
	err := r.makeFolders(ctx, cache, writable...)
	if err == nil {
		err = r.findExternals(ctx)
	}
	if err == nil {
		var both errgroup.Group
		both.Go(func() error { return r.checkOut(ctx, layers.commit) })
		both.Go(func() error { return r.openBox(ctx, agentName, writable) })
		err = both.Wait()
	}
	if err == nil {
		err = r.fillExternals(ctx)
	}
	if err != nil {
		r.close()
	} else if r.space.checkout != "" {
		r.redirectEnv()
	}
	return err
}

func (r *room) makeFolders(ctx context.Context, cache cacheUse, more ...string) error {
	for _, dir := range append(more, r.tree.Store, r.tree.Objects(), r.path("tmp")) {
		if err := r.space.runner.owner.MakeDir(dir); err != nil {
			return err
		}
	}
	return r.applyLayers(ctx, cache)
}

// redirectEnv has variables such as PYTHONPATH name the room's files in place of the
// user's. What only the user has there, such as a .venv, is a tool, and stays.
func (r *room) redirectEnv() {
	for i, entry := range r.env {
		name, value, _ := strings.Cut(entry, "=")
		paths := filepath.SplitList(value)
		for j, path := range paths {
			inside, err := filepath.Rel(r.space.checkout, path)
			if err != nil || !filepath.IsLocal(inside) {
				continue
			}
			if _, err := os.Lstat(filepath.Join(r.workDir, inside)); err == nil {
				paths[j] = filepath.Join(r.workDir, inside)
			}
		}
		r.env[i] = name + "=" + strings.Join(paths, string(filepath.ListSeparator))
	}
}

// borrowed lists the folders of objects that the room's own store leads to.
func (r *room) borrowed() []string {
	folders := append([]string{r.tree.Mirror.Objects()}, r.histories...)
	if r.tree.Lender != nil {
		folders = append(folders, r.tree.Lender.Objects())
	}
	return slicesx.Union(folders)
}

func (r *room) checkOut(ctx context.Context, commit string) error {
	if err := r.openGitBox(ctx); err != nil {
		return err
	}
	shared := r.layers.shared
	if shared == nil {
		return r.tree.Create(ctx, commit)
	}
	if err := r.tree.CreateOver(ctx, commit, shared.commit, shared.index()); err != nil || len(r.layers.changed) == 0 {
		return err
	}
	return r.tree.Backdate(ctx, r.layers.changed)
}

func (r *room) openGitBox(ctx context.Context) (err error) {
	runner := r.space.runner
	if !runner.settings.Sandboxed() {
		return nil
	}
	r.gitBox, err = runner.openBox(ctx, sandbox.Options{
		Dir: r.path("git-box"), ReadOnly: r.borrowed(), Writable: []string{r.tree.Store}, Within: r.overlays, Mounts: []sandbox.Mount{r.mount(workFolder, r.tree.Dir)},
	})
	if err != nil {
		return err
	}
	r.tree.Confine = func(ctx context.Context, cmd *exec.Cmd) error {
		return r.gitBox.Run(ctx, sandbox.Command{
			Argv: cmd.Args, Env: append(cmd.Env, "PATH="+runner.path(), "TMPDIR=/tmp"), Dir: cmd.Dir,
			Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr,
		})
	}
	return nil
}

func (r *room) openBox(ctx context.Context, agentName string, writable []string) (err error) {
	runner := r.space.runner
	options := sandbox.Options{
		Dir: r.path("box"), Home: r.homeDir, Writable: writable, Within: r.overlays, Authorities: runner.authorities,
		Mounts: []sandbox.Mount{r.mount(workFolder, r.workDir), r.mount(homeFolder, r.homeDir), r.mount(cacheFolder, cacheInside)},
	}
	if !r.hasNoHistory {
		options.ReadOnly = slices.Concat(r.borrowed(), slicesx.Union(r.lfsFolders), []string{r.tree.Objects()})
	}
	if agentName != "" && r.workDir != r.tree.Dir {
		options.Links = map[string]string{r.tree.Dir: r.workDir} // an agent is told of its folder by the runner's name for it
	}
	var system []string
	if root := r.space.image; root != nil {
		options.Root, system = root.Root, root.Env(r.homeDir)
	}
	r.box, err = runner.openBox(ctx, options)
	if err != nil {
		return err
	}
	r.onEnd = append(r.onEnd, r.space.watcher.add(r.box))
	if runner.local {
		r.env = slices.Concat(runner.settings.Environ, []string{"PWD=" + r.workDir})
		return nil
	}
	r.outages = make(modelOutages)
	r.proxy, err = runner.serveProxy(r.box, agentName, r.outages)
	if err != nil {
		return err
	}
	if runner.settings.Sandboxed() {
		r.env = append(runner.cleanEnv(r.homeDir, "/tmp", cacheInside, system...), r.proxy.Env()...)
	} else {
		r.env = runner.cleanEnv(r.homeDir, r.path("tmp"), r.path(cacheFolder))
	}
	return r.trustAuthorities()
}

// end ends the room's processes, and leaves its files to be looked at.
func (r *room) end() {
	if r.proxy != nil {
		r.proxy.Close()
	}
	if r.box != nil {
		r.box.Close()
	}
	for _, undo := range r.onEnd {
		undo()
	}
	r.onEnd = nil
}

func (r *room) close() {
	r.closing.Do(func() {
		r.end()
		if r.gitBox != nil {
			r.gitBox.Close()
		}
		if r.overlays != nil {
			r.overlays.Close()
		}
		r.space.runner.storage.discard(r.dir)
		for _, undo := range r.onClose {
			undo()
		}
	})
}
