package schedule

import (
	"context"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/store"
)

func (p reporter) reportLayerEnd(ctx context.Context, r *run.Run, isLast bool) error {
	err := p.finishRun(ctx, r)
	if err == nil {
		err = p.notes.describeLaterPhases(ctx, r)
	}
	if err == nil && r.State == run.Done && !r.Unopened() {
		err = p.setCheck(ctx, r, r.Pull.Head, p.finalComment(r, nil))
	}
	if err == nil && isLast {
		err = p.reportStack(ctx, r)
	}
	if err != nil {
		return err
	}
	return p.markReported(ctx, r)
}

// reportStack tells at once when the agents are through, whether or not a layer still waits for merges.
func (p reporter) reportStack(ctx context.Context, last *run.Run) error {
	layers, err := stackOf(ctx, p.lease, last)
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
		return p.showStack(ctx, layers)
	}
	return p.atPace(ctx, layers[0].CreatedAt, shownAt, func() error {
		if err := p.showStack(ctx, layers); err != nil {
			return err
		}
		last.ShownAt = time.Now()
		return p.lease.SaveRun(ctx, last)
	})
}

func (p reporter) showStack(ctx context.Context, layers []*run.Run) error {
	statuses := make([]render.RunStatus, len(layers))
	for i, r := range layers {
		var err error
		statuses[i], err = p.status(ctx, r, 0)
		if err != nil {
			return err
		}
	}
	stage := comment.StageOf(slices.ContainsFunc(layers, func(r *run.Run) bool { return r.State == run.Active }))
	return p.site.Board.PutAtStage(ctx, layers[0].Conversation(), ReplyKey(layers[0].Layer.Stack), stage, render.Stack(layers, statuses))
}

// stackOf returns the layers of r's stack, with r itself in place of its stored copy.
func stackOf(ctx context.Context, lease *store.Lease, r *run.Run) ([]*run.Run, error) {
	runs, err := lease.RunsOf(ctx, r.Conversation())
	runs = slices.DeleteFunc(runs, func(other *run.Run) bool { return other.Layer == nil || other.Layer.Stack != r.Layer.Stack })
	if i := slices.IndexFunc(runs, func(other *run.Run) bool { return other.ID == r.ID }); i >= 0 {
		runs[i] = r
	}
	return runs, err
}
