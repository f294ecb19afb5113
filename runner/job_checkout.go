package runner

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"golang.org/x/sync/errgroup"
)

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
	layers, err := e.prepareEnvironment(ctx, remote, start)
	if err != nil {
		return err
	}
	var reading errgroup.Group
	reading.Go(func() error { return e.readFilters(ctx) })
	e.agentsRoom, err = s.openAgentsRoom(ctx, e.job, layers)
	if readErr := reading.Wait(); err == nil && readErr != nil {
		e.close()
		e.agentsRoom = nil
		return readErr
	}
	if layers.snapshot != nil {
		e.setUpAt = time.Now()
	}
	return err
}

// prepareEnvironment gets the image, the snapshot and the shared checkout for the agents' room.
func (e *execution) prepareEnvironment(ctx context.Context, remote git.Remote, commit string) (layers roomLayers, err error) {
	if err := e.space.fetchTrunk(ctx, remote); err != nil {
		return layers, err
	}
	if err := e.useImage(ctx); err != nil {
		return layers, err
	}
	layers, err = e.space.firstLayers(ctx, commit, e.installAsStage)
	if err != nil || layers.snapshot == nil {
		return layers, err
	}
	return layers, e.ignoreInstalled(ctx, layers)
}

// readFilters does not ask git about a base that is known to have no attributes.
func (e *execution) readFilters(ctx context.Context) (err error) {
	files := slices.Collect(maps.Keys(e.space.knownFiles(e.job.Base)))
	if files != nil && !slices.ContainsFunc(files, func(file string) bool { return path.Base(file) == git.AttributesFile }) {
		return nil
	}
	e.filters, err = e.space.template.Mirror.FilterNames(ctx, e.job.Base)
	if slices.ContainsFunc(e.filters, mayEncrypt) {
		e.held = newHeldOutput()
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
