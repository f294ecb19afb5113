package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/spec"
)

var syncCommand = slashCommand{
	Definition: command.Definition{Name: "sync", Flags: []command.Flag{specFlag, {Name: "force"}},
		Help: "Commits waiting progress: merges, retargets, blocked tasks and boxes ticked by hand. `--force` does so on a branch that has nothing to do with the spec."},
	do: func(ctx context.Context, req request) (string, error) {
		head, _, err := req.Runs.Branches().Head(ctx, req.pull)
		if err != nil {
			return "", err
		}
		s, err := req.Runs.Specs().Load(ctx, req.pull, head, spec.Hints{Spec: req.Value("spec")})
		if err == nil && !req.Has("force") {
			err = req.Runs.Specs().RequireWorksOn(ctx, req.pull, head, s)
		}
		if err != nil {
			return "", err
		}
		commit, err := req.Runs.Specs().Sync(ctx, req.pull, head, s.Folder)
		return render.Recorded(commit, "The progress files are up to date."), err
	},
}
