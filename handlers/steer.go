package handlers

import (
	"context"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

var steerCommand = slashCommand{
	Definition: command.Definition{Name: "steer", Takes: "TEXT", Prose: true,
		Help: "Gives your words to the run under way here. It pushes nothing more until its agent has had them."},
	onIssues:       true,
	instructsAgent: true,
	do:             steer,
}

func steer(ctx context.Context, req request) (string, error) {
	text := render.Paragraphs(comment.Typed(req.Preceding), comment.Typed(req.Arguments))
	switch {
	case text == "":
		return "Say what the agent should know: `/harness steer TEXT`.", nil
	case utf8.RuneCountInString(text) > job.MaxSteerLength:
		return render.SteerTooLong, nil
	}
	c := req.comment
	steered, err := req.Runs.Steer(ctx, c, run.Steer{ID: req.id, By: c.Author.Login, Text: text, Path: c.Lines.Path, Line: c.Lines.Last})
	if err != nil {
		return "", err
	} else if steered == nil {
		return render.NothingToSteer, nil
	}
	return render.SteerTaken(steered), nil
}
