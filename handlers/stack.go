package handlers

import (
	"context"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/schedule"
	"github.com/agentharness/agent-harness/internal/run/stack"
)

// opensPulls reports whether a run's work goes into pull requests of its own.
func opensPulls(req request) bool {
	return req.comment.IsIssue() || req.Has("stack") || req.Has("parallel")
}

func stackShape(req request) (stack.Shape, error) {
	shape := stack.Shape{Parallel: req.Has("parallel")}
	switch by := strings.ToLower(req.Value("stack")); {
	case by == "task" || by == "tasks":
		shape.Cut = stack.ByTask
	case by != "" && by != "phase" && by != "phases":
		return shape, refusal.New("`--stack` cuts by `phase` or by `task`, not by " + render.Code(by) + ".")
	case req.Has("stack") || shape.Parallel:
		shape.Cut = stack.ByPhase
	}
	return shape, nil
}

// asLayer makes a run the pattern of a stack's layers, the first of which goes on base.
func asLayer(req request, r run.Run, base string) run.Run {
	r.Pull = forge.Pull{Base: base, State: forge.Open}
	r.Layer = &run.Layer{Stack: req.id, Conversation: req.comment.Conversation, On: req.pull.Number, Origin: "Asked for in " + req.pull.Link + "."}
	if req.comment.IsIssue() {
		r.Layer.Origin = forge.MentionIssue(req.comment.Issue)
	}
	landWhenOpened(req, &r)
	return r
}

// startingPoint returns the branch that a command's work starts from.
func startingPoint(ctx context.Context, req request) (schedule.Base, error) {
	if opensPulls(req) {
		return req.Runs.Branches().Base(ctx, req.pull.Number)
	}
	head, snapshot, err := req.Runs.Branches().Head(ctx, req.pull)
	return schedule.Base{Branch: req.pull.Branch, Head: head, Snapshot: snapshot}, err
}

// queueStack queues the layers that no earlier stack has.
func (r request) queueStack(ctx context.Context, layers []*run.Run) error {
	layers, err := r.Runs.FitStack(ctx, layers)
	if err != nil {
		return err
	}
	return r.queue(ctx, layers...)
}
