package schedule

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/spec"
)

// SyncOnTimer pushes waiting progress where catalyst.enabled asks for it, once that is due.
func (s *Runs) SyncOnTimer(ctx context.Context) error {
	if due := s.Lease.Repo.SyncAt; due.IsZero() || due.After(time.Now()) {
		return nil
	}
	pushed, err := s.parts().syncer.syncAll(ctx)
	if err != nil {
		return err
	}
	s.inSync = !pushed && !s.Chains.Pending()
	return s.Lease.SetSyncAt(ctx, time.Time{})
}

// SetTimer sets the next sync after a pass that did something, so an idle repository costs nothing.
func (s *Runs) SetTimer(ctx context.Context) error {
	snapshot := s.Repo.Fetched()
	if snapshot != nil && snapshot.Config.Catalyst.Enabled && !s.inSync && s.Lease.Repo.SyncAt.IsZero() {
		if err := s.Lease.SetSyncAt(ctx, time.Now().Add(snapshot.Config.Catalyst.SyncInterval)); err != nil {
			return err
		}
	}
	if s.Lease.Repo.SyncAt.IsZero() {
		return nil
	}
	return s.Lease.WakeBy(ctx, s.Lease.Repo.SyncAt.Add(time.Millisecond))
}

// syncer pushes waiting progress that nobody has asked for.
type syncer struct {
	scope
	branches Branches
	specs    Specs
	rights   briefing.Permissions
}

// syncAll leaves those above a pull request that it pushed to for the next
// time: they get its progress by their restack.
func (s syncer) syncAll(ctx context.Context) (pushed bool, err error) {
	snapshot, err := s.repo.Snapshot(ctx)
	if err != nil || !snapshot.Config.Catalyst.Enabled {
		return false, err
	}
	for queue := s.chains.Graph.Trees(); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		commit, err := s.syncUnasked(ctx, n)
		if _, rejected := errors.AsType[*git.RefusedError](err); rejected || refusal.Is(err) {
			zerolog.Ctx(ctx).Debug().Err(err).Int("pr", n.PR.Number).Msg("Its progress is not synced")
		} else if err != nil {
			return pushed, err
		}
		if commit == nil {
			queue = append(queue, n.Children...)
		}
		pushed = pushed || commit != nil
	}
	return pushed, nil
}

// syncUnasked keeps to specs whose progress the harness tracks already, and to branches that are its to push to.
func (s syncer) syncUnasked(ctx context.Context, n *graph.Node) (*git.Commit, error) {
	p := n.PR
	if p.Fork || p.Paused || p.Deferred || p.Due != graph.NotDue || n.Shared || p.NativeStack || slices.Contains(p.Labels, graph.SkipLabel) {
		return nil, nil
	}
	// A push under a run would have its work verified again.
	open, err := s.lease.OpenRuns(ctx)
	if err != nil || slices.ContainsFunc(open, func(r *run.Run) bool { return dependsOn(r, n) }) {
		return nil, err
	}
	runs, err := s.lease.RunsOf(ctx, p.Conversation())
	if err != nil {
		return nil, err
	}
	head, _, err := s.branches.Head(ctx, p.Pull)
	if err != nil {
		return nil, err
	}
	for _, r := range slices.Backward(runs) {
		if r.Request.Spec != "" {
			return s.specs.Sync(ctx, p.Pull, head, spec.FolderAt(r.Request.Spec))
		}
	}
	target, err := s.specs.Load(ctx, p.Pull, head, spec.Hints{})
	if err != nil {
		return nil, err
	}
	listed := slices.ContainsFunc(target.State().PullRequests, func(entry spec.PullRequest) bool { return entry.Number == p.Number })
	if _, err := fs.Stat(s.repo.Mirror.FS(ctx, head), target.File(spec.StateFile)); errors.Is(err, fs.ErrNotExist) || !listed && !s.specs.belongs(p, target.Folder) {
		return nil, nil
	}
	if !p.Trusted {
		p.Trusted, err = s.rights.CanWrite(ctx, p.Author)
		if !p.Trusted {
			return nil, err
		}
	}
	return s.specs.Sync(ctx, p.Pull, head, target.Folder)
}

// dependsOn reports whether a run works on a pull request, or is a layer at work above it.
func dependsOn(r *run.Run, n *graph.Node) bool {
	return r.Pull.Number == n.PR.Number ||
		r.Layer != nil && !r.WaitsForLayers() && slices.ContainsFunc(n.Walk(), func(above *graph.Node) bool { return above.PR.Number == r.Layer.On })
}
