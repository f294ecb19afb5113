package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/stack"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/store"
)

// Exists reports whether a command has started its run already.
func (s *Runs) Exists(ctx context.Context, conversation forge.Conversation, id string) (bool, error) {
	runs, err := s.Lease.RunsOf(ctx, conversation)
	return slices.ContainsFunc(runs, func(r *run.Run) bool { return r.ID == id }), err
}

// Add puts the runs that someone asked for at a time at the end of their branch's queue. With none, it only refuses as it would with some.
func (s *Runs) Add(ctx context.Context, asker forge.User, at time.Time, runs ...*run.Run) error {
	if s.Policy.NoRunner != nil {
		return refusal.New(render.NoRunner(s.Policy.NoRunner))
	}
	for _, r := range runs {
		r.AskedAt, r.Request.By = at, cmp.Or(r.Request.By, asker)
		r.Request.AddPerson(asker)
		if r.Layer != nil || r.ReadOnly { // a layer's branch is checked when its turn comes
			continue
		}
		if err := s.Repo.CheckBranch(ctx, forge.ForAgentWork, r.Pull.Branch, false); err != nil {
			return err
		}
	}
	err := s.Lease.AddRuns(ctx, asker, s.Policy.RunsPerPerson, runs...)
	if errors.Is(err, store.ErrTooManyRuns) {
		return refusal.New(render.TooManyRuns(asker.Login, s.Policy.RunsPerPerson))
	}
	return err
}

// FitStack names the branches of layers, less what earlier layers have. It stores nothing.
func (s *Runs) FitStack(ctx context.Context, layers []*run.Run) ([]*run.Run, error) {
	conversation := layers[0].Conversation()
	earlier, err := s.Earlier(ctx, conversation)
	if err != nil {
		return nil, err
	}
	layers, holders := earlier.Trim(layers)
	if layers == nil {
		return nil, refusal.New(render.AlreadyStacked(holders))
	}
	if err := s.refuseRivals(ctx, layers); err != nil {
		return nil, err
	}
	size := len(layers)
	if n := s.Chains.Graph.Find(conversation.Pull); n != nil {
		size += len(n.Root().Walk())
	}
	if size > graph.MaxSize {
		return nil, refusal.New(render.StackTooLong(len(layers)))
	}
	snapshot, err := s.Repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var branches []string
	for _, r := range layers {
		if r.Unopened() && r.Layer.Description != "" {
			r.Pull.Branch = spec.FolderAt(r.Request.Spec).SubBranch(snapshot.Config.Branches, r.Layer.Description,
				func(branch string) bool { return snapshot.Heads[branch] != "" })
		}
		branches = append(branches, r.Pull.Branch)
	}
	if first := layers[0].Layer; first.Below == nil && len(layers) > 1 {
		first.Chain = branches
	}
	return layers, nil
}

// clockSkew is how far the forge's clock may be from ours.
const clockSkew = time.Hour

// refuseRivals keeps two conversations from each opening a pull request for one task, unless that is forced.
func (s *Runs) refuseRivals(ctx context.Context, layers []*run.Run) error {
	if request := layers[0].Request; request.Force || kinds.Of(layers[0]).Record == nil {
		return nil
	}
	// A run whose work is in review ended after that pull request was opened, by the forge's clock.
	since := time.Now()
	for _, p := range s.Chains.Graph {
		if p.IsOpen() && p.CreatedAt.Before(since) {
			since = p.CreatedAt
		}
	}
	runs, err := s.Lease.RunsSince(ctx, since.Add(-clockSkew))
	if rivals := stack.Rivals(layers, runs, s.Chains.Graph); rivals != nil {
		return refusal.New(render.TakenElsewhere(rivals))
	}
	return err
}

// Admit ties a request for a mission's features to the plan that was approved, or refuses it.
func (s *Runs) Admit(ctx context.Context, request *run.Request, target *spec.Spec) error {
	gate, err := s.Lease.Gate(ctx, target.Path)
	if err != nil {
		return err
	}
	return kinds.Admit(request, target, gate)
}

// Active lists the runs that have not ended, and that were asked for in a conversation or have opened it, oldest first.
func (s *Runs) Active(ctx context.Context, conversation forge.Conversation) ([]*run.Run, error) {
	runs, err := s.Lease.OpenRuns(ctx)
	return slices.DeleteFunc(runs, func(r *run.Run) bool { return r.State != run.Active || !r.Concerns(conversation) }), err
}

// Earlier returns what a conversation has asked for so far.
func (s *Runs) Earlier(ctx context.Context, conversation forge.Conversation) (stack.Earlier, error) {
	runs, err := s.Lease.RunsOf(ctx, conversation)
	return stack.Earlier{Runs: runs, Graph: s.Chains.Graph}, err
}

// WorksOn reports whether a run has yet to push to a pull request.
func (s *Runs) WorksOn(ctx context.Context, pull int) (bool, error) {
	runs, err := s.Lease.OpenRuns(ctx)
	return slices.ContainsFunc(runs, func(r *run.Run) bool { return r.MayPushTo(pull) }), err
}

// Cancel stops a run. One that has a job ends when its runner has handed in its work.
func (s *Runs) Cancel(ctx context.Context, r *run.Run) error {
	if r.Job != "" {
		return s.Lease.StopJob(ctx, r.Job, job.Cancelled)
	}
	return s.parts().starter.halt(ctx, r, &job.Stop{Cause: job.Cancelled})
}

// ErrStopping means that a command has to wait for the end of a run that was cancelled. A later pass takes it up.
var ErrStopping = errors.New("a run is still stopping")

// AwaitStops returns ErrStopping while a runner has yet to hand in the work of a cancelled one among runs.
func (s *Runs) AwaitStops(ctx context.Context, runs []*run.Run) error {
	for _, r := range runs {
		if r.Job == "" {
			continue
		}
		if j, err := s.Lease.Job(ctx, r.Job); err != nil {
			return err
		} else if j.StopCause != "" {
			return cmp.Or(s.Lease.WakeBy(ctx, time.Now().Add(job.HeartbeatEvery)), ErrStopping)
		}
	}
	return nil
}
