package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

var askCommand = slashCommand{
	Definition: command.Definition{Name: "ask", Takes: "TEXT", Prose: true, OptionsFirst: true, Flags: []command.Flag{agentFlag},
		Help: "Has an agent answer your question from the code. Nothing is pushed."},
	onIssues:       true,
	passive:        true,
	instructsAgent: true,
	do:             withText(ask),
}

func ask(ctx context.Context, req proseRequest) (string, error) {
	if req.text == "" {
		return render.NothingAsked, nil
	}
	return "", req.startAnswer(ctx, kinds.Ask)
}
