package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/runner/sandbox"
)

// The folders of a room that can begin with files, and of a snapshot.
const workFolder, homeFolder, cacheFolder = "work", "home", "cache"

var layeredFolders = []string{workFolder, homeFolder, cacheFolder}

// roomLayers are what a room has before anything runs in it.
type roomLayers struct {
	commit string
	// snapshot is nil without run.install, and if that has failed.
	snapshot      *snapshot
	failedInstall *attempt
	// shared, unless it is nil, is a checkout that differs from the commit in changed.
	shared  *sharedCheckout
	changed []string
}

// applyLayers puts the room's layers and the shared cache in the room's folders: as overlays where the host has those, or else as copies.
func (r *room) applyLayers(ctx context.Context, use cacheUse) error {
	runner := r.space.runner
	lower, bytes := map[string][]string{}, int64(0)
	cache := r.borrowCache(use)
	if shared := r.layers.shared; shared != nil && shared.MadeAt.After(cache.MadeAt) {
		lower[workFolder] = []string{shared.files()}
	} else {
		r.layers.shared = nil
	}
	if snapshot := r.layers.snapshot; snapshot != nil {
		bytes += snapshot.Bytes
		for _, name := range layeredFolders {
			lower[name] = append(lower[name], filepath.Join(snapshot.Dir, name))
		}
	}
	if cache.Folder != "" {
		bytes += cache.Bytes
		lower[cacheFolder] = append(lower[cacheFolder], runner.storage.caches.path(r.space.repo, cache.Folder))
	}
	r.overlaid = map[string]sandbox.Overlay{}
	for name, layers := range lower {
		if (name != cacheFolder || use == borrowCache) && runner.hasOverlays(ctx) {
			r.overlaid[name] = sandbox.Overlay{Dir: r.path(name + "-layer"), Lower: layers}
		}
	}
	if len(r.overlaid) < len(lower) {
		r.onClose = append(r.onClose, r.space.watcher.exempt(bytes))
	}
	for _, name := range layeredFolders {
		if _, isOverlaid := r.overlaid[name]; !isOverlaid {
			if err := r.copyLayers(ctx, name, lower[name]); err != nil {
				return err
			}
		}
	}
	return r.mountOverlays(ctx)
}

func (r *room) copyLayers(ctx context.Context, name string, layers []string) error {
	dir, owner := r.path(name), r.space.runner.owner
	if err := owner.MakeDir(dir); err != nil {
		return err
	}
	err := copyUnder(ctx, dir, owner, layers...)
	if err != nil && name == cacheFolder && len(layers) > 0 {
		// Half a shared cache could fail a build, and none cannot.
		if err := errors.Join(context.Cause(ctx), removeTree(dir), owner.MakeDir(dir)); err != nil {
			return err
		}
		if r.layers.snapshot == nil {
			return nil
		}
		return copyUnder(ctx, dir, owner, layers[0])
	}
	return err
}

// mountOverlays leaves a link in each folder's place, so that the runner finds a room's files where it always does.
func (r *room) mountOverlays(ctx context.Context) (err error) {
	if len(r.overlaid) == 0 {
		return nil
	}
	r.overlays, err = sandbox.MountOverlays(ctx, slices.Collect(maps.Values(r.overlaid))...)
	if err != nil {
		return err
	}
	for name, overlay := range r.overlaid {
		err = errors.Join(err, os.Symlink(r.overlays.Reach(overlay), r.path(name)))
	}
	return err
}

// mount shows one of the layered folders to a box.
func (r *room) mount(name, target string) sandbox.Mount {
	if overlay, isOverlaid := r.overlaid[name]; isOverlaid {
		return sandbox.Mount{Source: overlay.Merged(), Target: target}
	}
	return sandbox.Mount{Source: r.path(name), Target: target}
}

// hasOverlays tries to mount an overlay the first time that it is asked.
func (r *Runner) hasOverlays(ctx context.Context) bool {
	r.triedOverlays.Do(func() {
		if !r.settings.Sandboxed() || r.lacksOverlays.Load() {
			r.lacksOverlays.Store(true)
		} else if err := r.tryOverlay(context.WithoutCancel(ctx)); err != nil {
			r.lacksOverlays.Store(true)
			r.log.Info().Err(err).Msg("Each room gets a copy of the checkout, the snapshot and the cache, since overlays do not work here. They need Linux 5.11")
		}
	})
	return !r.lacksOverlays.Load()
}

func (r *Runner) tryOverlay(ctx context.Context) error {
	dir, err := r.storage.newJobDir()
	if err != nil {
		return err
	}
	defer r.storage.discard(string(dir))
	overlay := sandbox.Overlay{Dir: dir.path("layer"), Lower: []string{dir.path("lower")}}
	if err := errors.Join(r.owner.MakeDir(dir.path("lower/old")), os.Symlink("nowhere", dir.path("lower/old/link"))); err != nil {
		return err
	}
	overlays, err := sandbox.MountOverlays(ctx, overlay)
	if err != nil {
		return err
	}
	defer overlays.Close()
	box, err := r.openBox(ctx, sandbox.Options{Dir: dir.path("box"), Within: overlays, Mounts: []sandbox.Mount{{Source: overlay.Merged(), Target: workInside}}})
	if err != nil {
		return err
	}
	defer box.Close()
	// A host's rules on tracing can keep a box from renaming a lower folder, which git then fails to.
	var output strings.Builder
	err = box.Run(ctx, sandbox.Command{
		Argv: []string{shell, "-ec", "git init -q --template=; git add old; git mv old new"}, Env: []string{"PATH=" + r.path()}, Dir: workInside, Stdout: &output,
	})
	if err != nil {
		return fmt.Errorf("rename a folder: %w: %s", err, output.String())
	}
	_, err = os.Stat(filepath.Join(overlays.Reach(overlay), "new"))
	return err
}
