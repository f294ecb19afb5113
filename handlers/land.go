package handlers

import (
	"context"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

var landCommand = slashCommand{
	Definition: command.Definition{Name: "land", Flags: []command.Flag{{Name: "method", Value: "METHOD"}, {Name: "no-checks"}},
		Help: "Merges this chain from the bottom up to this pull request, each once its CI has passed and its approvals are in. " +
			"`--method` is `merge`, `squash` or `rebase`. `--no-checks` goes on where CI stays silent."},
	do: func(ctx context.Context, req request) (string, error) {
		options := land.Options{Method: forge.Method(strings.ToLower(req.Value("method"))), NoChecks: req.Has("no-checks")}
		if req.Has("method") && !slices.Contains(forge.Methods, options.Method) {
			return "", refusal.New(land.UnknownMethod(req.Value("method")))
		}
		if options == (land.Options{}) {
			if reply, err := req.Watches.Approve(ctx, req.order(), req.pull); reply != "" || err != nil {
				return reply, err
			}
		}
		return "", req.Landings.Begin(ctx, req.id, req.comment, req.pull, options)
	},
}
