package handlers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

// onMission carries a command out once, and not across a planning run.
func onMission(do handler) handler {
	return once(func(ctx context.Context, req request) (string, error) {
		if err := req.Runs.Missions().RequireIdle(ctx, req.comment.Conversation, ""); err != nil {
			return "", err
		}
		return followMission(ctx, req, do, onMission(do))
	})
}

// orOnMission takes a command on an issue to its mission's pull request, unless the issue has asked for more since.
func orOnMission(s slashCommand) slashCommand {
	do := s.do
	s.do = func(ctx context.Context, req request) (string, error) {
		if !req.comment.IsIssue() || req.Has("spec") {
			return do(ctx, req)
		}
		earlier, err := req.Runs.Earlier(ctx, req.comment.Conversation)
		if err != nil {
			return "", err
		}
		runs := slices.DeleteFunc(earlier.Runs, func(r *run.Run) bool { return r.ReadOnly && r.State != run.Active })
		if last := len(runs) - 1; last < 0 || runs[last].Kind != kinds.Plan || runs[last].State != run.Done {
			return do(ctx, req)
		}
		return followMission(ctx, req, do, do)
	}
	return s
}

// followMission does there if the command is on an issue whose mission has its pull request, and else here.
func followMission(ctx context.Context, req request, here, there handler) (string, error) {
	if !req.comment.IsIssue() {
		return here(ctx, req)
	}
	pull, err := req.Runs.Missions().Pull(ctx, req.comment.Conversation)
	if err != nil {
		return "", err
	} else if pull.Number == 0 {
		return here(ctx, req)
	}
	req.pull, req.comment.Conversation = pull, pull.Conversation()
	reply, err := there(ctx, req)
	return cmp.Or(reply, render.MissionMoved(pull)), err
}

// foundMission is the mission that a command is about, as its pull request has it.
type foundMission struct {
	*spec.Spec
	plan *mission.Mission
	head string
	// request is for the run that the command starts.
	request run.Request
}

func findMission(ctx context.Context, req request) (m foundMission, err error) {
	if req.comment.IsIssue() {
		return m, refusal.New("No mission of this issue has an open pull request. `/harness plan TEXT` begins one. For a `mission.json` of your own, give the command on its pull request.")
	}
	head, snapshot, err := req.Runs.Branches().Head(ctx, req.pull)
	if err != nil {
		return m, err
	}
	m.request.Agent, err = chooseAgent(req, snapshot.Config.Agents.Default)
	if err != nil {
		return m, err
	}
	m.Spec, err = req.Runs.Missions().Load(ctx, req.pull, head, req.Value("spec"))
	if err != nil {
		return m, err
	}
	m.plan, m.head, m.request.Spec = m.Mission(), head, m.Path
	return m, req.Runs.Missions().RequireIdle(ctx, req.pull.Conversation(), m.Path)
}

// show returns the plan as a reply, and remembers it as the one that people here have seen.
func (m foundMission) show(ctx context.Context, req request) (string, error) {
	return render.Mission(m.Folder, m.plan, render.Forge), req.Runs.Lease.UpdateGate(ctx, m.Path, func(g *mission.Gate) {
		g.Show(req.pull.Number, m.plan.Digest(), time.Now().UTC())
	})
}

// showIfChanged returns no reply if the command's author can have meant the plan as it is.
func (m foundMission) showIfChanged(ctx context.Context, req request) (string, error) {
	gate, err := req.Runs.Lease.Gate(ctx, m.Path)
	if err != nil || gate.WasShown(req.pull.Number, m.plan.Digest(), req.writtenBy()) {
		return "", err
	}
	reply, err := m.show(ctx, req)
	return render.PlanChanged + "\n\n" + reply, err
}

func (m foundMission) planAgain(ctx context.Context, req request, brief mission.Brief) error {
	r, err := kinds.Planning(req.id, req.pull, m.request, brief)
	if err != nil {
		return err
	}
	return req.queue(ctx, r)
}
