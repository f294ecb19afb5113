package pass

import (
	"context"
	"fmt"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/store"
)

// WithMirror waits for its turn at a mirror in the data folder, which it makes if there is none.
func (r *Reconciler) WithMirror(ctx context.Context, name string, use func(*git.Repo) error) error {
	dir := r.Data.Mirror(name)
	return r.Mirrors.Use(ctx, dir, func() error {
		mirror, err := git.OpenMirror(ctx, dir)
		if err != nil {
			return fmt.Errorf("make the mirror: %w", err)
		}
		defer mirror.Close()
		return use(mirror)
	})
}

// Supply makes sure that this server's mirror has a job's commits for its
// runner, since another server may have made the job. It writes to the mirror alone.
func (r *Reconciler) Supply(ctx context.Context, source store.Source, pins store.Pins, client repository.Forge) error {
	dir := r.Data.Mirror(source.Repo.CacheName())
	if git.MirrorHas(ctx, dir, source.Ref, source.Start) {
		return nil
	}
	return r.WithMirror(ctx, source.Repo.CacheName(), func(mirror *git.Repo) error {
		repo := &repository.Repository{Forge: client, Mirror: mirror, Pins: pins}
		return repo.RetryIfDamaged(ctx, func() error {
			if _, err := repo.Fetch(ctx); err != nil {
				return err
			}
			if has, err := repo.Obtain(ctx, source.Start, ""); !has {
				return err // the runner reports what it lacks
			}
			return mirror.SetRefs(ctx, map[string]string{source.Ref: source.Start})
		})
	})
}
