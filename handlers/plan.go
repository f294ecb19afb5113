package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

var planCommand = slashCommand{
	Definition: command.Definition{Name: "plan", Takes: "TEXT", Prose: true, Flags: []command.Flag{agentFlag, specFlag},
		Help: "Has an agent plan a mission for your objective, and ask what is unclear. On an issue, it opens a draft pull request. Alone, it shows the plan."},
	onIssues: true,
	do:       onMission(planMission),
}

func planMission(ctx context.Context, req request) (string, error) {
	objective := comment.Visible(req.Arguments)
	if objective == "" {
		return showPlan(ctx, req)
	}
	start, err := startingPoint(ctx, req)
	if err != nil {
		return "", err
	}
	agent, err := chooseAgent(req, start.Snapshot.Config.Agents.Default)
	if err != nil {
		return "", err
	}
	folder, err := req.Runs.Missions().FolderToPlan(ctx, req.pull, start.Head, req.Value("spec"), objective)
	if err != nil {
		return "", err
	}
	r, err := kinds.Planning(req.id, req.pull, run.Request{Spec: folder.Path, Agent: agent}, mission.Brief{Request: objective})
	if err != nil {
		return "", err
	}
	if req.comment.IsIssue() {
		*r = asLayer(req, *r, start.Branch)
		r.Pull.Branch, r.Layer.Title, r.Layer.Draft = folder.Branch(start.Snapshot.Config.Branches), objective, true
	}
	return "", req.queue(ctx, r)
}

func showPlan(ctx context.Context, req request) (string, error) {
	m, err := findMission(ctx, req)
	if err != nil {
		return "", err
	}
	return m.show(ctx, req)
}
