package schedule

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/stack"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Earlier returns what a conversation has asked for so far.
func (s *Runs) Earlier(ctx context.Context, conversation forge.Conversation) (stack.Earlier, error) {
	runs, err := s.Lease.RunsOf(ctx, conversation)
	return stack.Earlier{Runs: runs, Graph: s.Chains.Graph}, err
}

// AddStack queues the layers that FitStack leaves.
func (s *Runs) AddStack(ctx context.Context, layers []*run.Run) error {
	layers, err := s.FitStack(ctx, layers)
	if err != nil {
		return err
	}
	return s.Add(ctx, layers...)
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

// refuseRivals keeps two conversations from each opening a pull request for one task, unless that is forced.
func (s *Runs) refuseRivals(ctx context.Context, layers []*run.Run) error {
	if request := layers[0].Request; request.Force || layers[0].Kind != run.Tasks {
		return nil
	}
	// A run whose work is in review ended after that pull request was opened, by the forge's clock.
	const clockSkew = time.Hour
	since := time.Now()
	for _, p := range s.Chains.Graph {
		if p.Live() && p.CreatedAt.Before(since) {
			since = p.CreatedAt
		}
	}
	runs, err := s.Lease.RunsSince(ctx, since.Add(-clockSkew))
	if rivals := stack.Rivals(layers, runs, s.Chains.Graph); rivals != nil {
		return refusal.New(render.TakenElsewhere(rivals))
	}
	return err
}

// WorksOn reports whether a run has yet to push to a pull request. A stack
// that was asked for there does not count: it may be waiting for this very merge.
func (s *Runs) WorksOn(ctx context.Context, pull int) (bool, error) {
	runs, err := s.Lease.OpenRuns(ctx)
	return slices.ContainsFunc(runs, func(r *run.Run) bool { return r.State == run.Active && r.Pull.Number == pull }), err
}

// stackOf returns the layers of r's stack, with r itself in place of its stored copy.
func (s *Runs) stackOf(ctx context.Context, r *run.Run) ([]*run.Run, error) {
	runs, err := s.Lease.RunsOf(ctx, r.Conversation())
	runs = slices.DeleteFunc(runs, func(other *run.Run) bool { return other.Layer == nil || other.Layer.Stack != r.Layer.Stack })
	if i := slices.IndexFunc(runs, func(other *run.Run) bool { return other.ID == r.ID }); i >= 0 {
		runs[i] = r
	}
	return runs, err
}

func (s *Runs) joinLayer(ctx context.Context, r *run.Run) (bool, error) {
	layers, err := s.stackOf(ctx, r)
	return stack.JoinNext(r, layers), err
}

// errNotYet means that a layer waits for the work or the merges of others.
var errNotYet = errors.New("the layers below are not ready")

// findParent decides what a layer is built on, once those below it have ended.
func (s *Runs) findParent(ctx context.Context, r *run.Run) (*job.Stop, error) {
	runs, err := s.Lease.RunsOf(ctx, r.Conversation())
	if err != nil {
		return nil, err
	}
	var carriers []int
	for _, id := range r.Layer.Below {
		switch below := run.Latest(runs, id); {
		case below.Stop != nil:
			return &job.Stop{Cause: run.NotReached}, nil
		case below.State == run.Active:
			err = errNotYet
		case !slices.Contains(carriers, below.Carrier()):
			carriers = append(carriers, below.Carrier())
		}
	}
	if err == nil && len(carriers) > 1 {
		err = s.awaitMerges(ctx, carriers)
	}
	if err == nil && carriers != nil {
		r.Layer.On = slices.Max(carriers)
	}
	return nil, err
}

// awaitMerges asks the forge only about pull requests that ended too long ago to be remembered.
func (s *Runs) awaitMerges(ctx context.Context, numbers []int) (outcome error) {
	for _, number := range numbers {
		p := s.Chains.Graph[number]
		if number == 0 {
			continue
		} else if p == nil {
			pull, err := s.readPull(ctx, number)
			if err != nil {
				return err
			}
			p = &graph.PR{Pull: pull}
		}
		if p.Live() {
			outcome = errNotYet
		} else if p.State == forge.Closed {
			return refuseEnded(p)
		}
	}
	return outcome
}

// reportLayer wraps up a layer that has ended. The last open layer of a stack writes its comment.
func (s *Runs) reportLayer(ctx context.Context, r *run.Run, isLast bool) error {
	if r.State != run.Active {
		if err := s.wrapUp(ctx, r); err != nil {
			return err
		}
		if err := s.describeLaterPhases(ctx, r); err != nil {
			return err
		}
		if r.State == run.Done && !r.Unopened() {
			if err := s.setCheck(ctx, r, r.Pull.Head, render.Run(r, render.RunStatus{Site: s.Policy.Site})); err != nil {
				return err
			}
		}
	}
	if isLast {
		if err := s.reportStack(ctx, r); err != nil {
			return err
		}
	}
	if r.State == run.Active {
		return nil
	}
	return s.markReported(ctx, r)
}

// reportStack tells at once when the agents are through, whether or not a layer still waits for merges.
func (s *Runs) reportStack(ctx context.Context, last *run.Run) error {
	layers, err := s.stackOf(ctx, last)
	if err != nil {
		return err
	}
	var shownAt time.Time
	busy := false
	for _, r := range layers {
		busy = busy || r.Job != ""
		if r.ShownAt.After(shownAt) {
			shownAt = r.ShownAt
		}
	}
	if !busy {
		return s.showStack(ctx, layers)
	}
	return s.atPace(ctx, layers[0].CreatedAt, shownAt, func() error {
		if err := s.showStack(ctx, layers); err != nil {
			return err
		}
		last.ShownAt = time.Now()
		return s.Lease.SaveRun(ctx, last)
	})
}

func (s *Runs) showStack(ctx context.Context, layers []*run.Run) error {
	lives := make([]render.RunStatus, len(layers))
	for i, r := range layers {
		var err error
		lives[i], err = s.live(ctx, r, 0)
		if err != nil {
			return err
		}
	}
	stage := comment.StageOf(slices.ContainsFunc(layers, func(r *run.Run) bool { return r.State == run.Active }))
	return s.Board.Tell(ctx, layers[0].Conversation(), ReplyKey(layers[0].Layer.Stack), stage, render.Stack(layers, lives))
}

// describeLaterPhases adds to a pull request's body what was pushed after it was opened.
func (s *Runs) describeLaterPhases(ctx context.Context, r *run.Run) error {
	marker, text := render.LaterPhases(r)
	if text == "" {
		return nil
	}
	pull, err := s.Forge.Pulls.Pull(ctx, r.Pull.Number)
	if err != nil || strings.Contains(pull.Body, marker) {
		return unlessFutile(ctx, r, err)
	}
	return unlessFutile(ctx, r, s.Forge.Author.SetBody(ctx, pull.Number, pull.Body+"\n\n"+text))
}
