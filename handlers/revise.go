package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

var reviseCommand = slashCommand{
	Definition: command.Definition{Name: "revise", Takes: "TEXT", Prose: true, Flags: []command.Flag{agentFlag, specFlag},
		Help: "Has a mission's plan changed. It then needs approval again; finished features stay so."},
	onIssues: true,
	do: onMission(func(ctx context.Context, req request) (string, error) {
		change := comment.Visible(req.Arguments)
		if change == "" {
			return "Say what should change: `/harness revise TEXT`.", nil
		}
		m, err := findMission(ctx, req)
		if err != nil {
			return "", err
		}
		return "", m.planAgain(ctx, req, mission.Brief{Revision: change})
	}),
}
