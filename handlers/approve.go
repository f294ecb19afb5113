package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/stack"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

var approveCommand = slashCommand{
	Definition: command.Definition{Name: "approve", Flags: []command.Flag{{Name: "stack", Value: "task", Optional: true}, agentFlag, specFlag, {Name: "no-verify"}, landFlag},
		Help: "Approves the plan that was shown, and starts its features. `--stack` opens a chained pull request for each."},
	onIssues: true,
	do:       onMission(orLanding(approve)),
}

func approve(ctx context.Context, req request) (string, error) {
	shape, err := stackShape(req)
	if err != nil {
		return "", err
	}
	m, err := findMission(ctx, req)
	if err != nil {
		return "", err
	}
	if reply, err := m.showIfChanged(ctx, req); reply != "" || err != nil {
		return reply, err
	}
	if err := m.Approve(); err != nil {
		return "", err
	}
	selection, err := m.Select("all", false)
	if err != nil {
		return "", err
	}
	runs, err := m.runsFor(ctx, req, selection, shape)
	if err != nil {
		return "", err
	}
	head, err := m.recordApproval(ctx, req)
	if err != nil {
		return "", err
	}
	if runs == nil {
		return render.MissionComplete, req.Runs.Missions().ReadyIfComplete(ctx, req.pull.Number, head, m.Folder)
	}
	return "", req.queue(ctx, runs...)
}

// runsFor returns the runs that an approval starts. It writes nothing, so that a refusal leaves the plan as it was.
func (m foundMission) runsFor(ctx context.Context, req request, selection tasklist.Selection, shape stack.Shape) ([]*run.Run, error) {
	size := len(selection.Phases)
	if size == 0 {
		return nil, nil
	}
	if err := req.requireRoom(ctx); err != nil {
		return nil, err
	}
	m.request.Plan, m.request.NoVerify, m.request.Instructions = m.plan.Digest(), req.Has("no-verify"), comment.Typed(req.Following)
	r := kinds.Selected(req.id, req.pull, m.request, selection)
	switch {
	case !opensPulls(req):
		r.Subject = render.MissionSubject(len(r.Phases))
		return []*run.Run{r}, nil
	case size >= graph.MaxSize:
		return nil, refusal.New(render.MissionTooLongToStack(size))
	}
	return req.Runs.FitStack(ctx, stack.Plan(asLayer(req, *r, req.pull.Branch), m.Spec, selection, shape))
}

// recordApproval returns the branch's head after it.
func (m foundMission) recordApproval(ctx context.Context, req request) (string, error) {
	approveIn := func(g *mission.Gate) { g.Approve(req.pull.Number, m.plan.Digest(), req.writtenBy()) }
	if err := req.Runs.Lease.UpdateGate(ctx, m.Path, approveIn); err != nil || m.plan.Status != mission.Planning {
		return m.head, err
	}
	commit, err := req.Runs.Specs().Commit(ctx, req.pull, m.head, m.Folder, "Approve the plan", (*spec.Spec).Approve)
	if commit == nil {
		return m.head, err
	}
	return commit.ID, err
}
