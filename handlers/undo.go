package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
)

var undoCommand = slashCommand{
	Definition: command.Definition{Name: "undo", Help: "Takes back this chain's last restack or absorbed repair, and pauses the chain."},
	do: func(ctx context.Context, req request) (string, error) {
		undone, err := req.Chains.Undo(ctx, req.pull, req.id, req.writtenBy())
		return render.Undone(undone, render.Forge), err
	},
}
