package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
)

var restackCommand = slashCommand{
	Definition: command.Definition{
		Name:  "restack",
		Flags: []command.Flag{{Name: "trunk"}, {Name: "dry-run"}, {Name: "keep"}, {Name: "drop"}},
		Help: "Brings this pull request, and those below and above it, onto their parents. `--trunk` brings the whole chain onto the trunk's head. " +
			"`--keep` or `--drop` settles its commits in doubt.",
	},
	do: func(ctx context.Context, req request) (string, error) {
		asked := restack.Request{Pull: req.pull, Trunk: req.Has("trunk"), DryRun: req.Has("dry-run"), Keep: req.Has("keep"), Drop: req.Has("drop"), At: req.writtenBy()}
		if asked.Keep && asked.Drop {
			return "Give `--keep` or `--drop`, not both.", nil
		}
		plan, err := req.Chains.Restack(ctx, asked)
		if err != nil {
			return "", err
		}
		return render.Plan(plan, asked.DryRun, render.Forge), nil
	},
}
