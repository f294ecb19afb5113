package handlers

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

var doCommand = slashCommand{
	Definition: command.Definition{Name: "do", Takes: "TEXT", Prose: true, OptionsFirst: true, Flags: []command.Flag{agentFlag, {Name: "no-verify"}, landFlag},
		Help: "Has an agent change this pull request as you say. On an issue, TEXT is optional, and it opens a pull request that closes the issue."},
	onIssues: true,
	do:       orLanding(inWords(do)),
}

func do(ctx context.Context, req worded) (string, error) {
	asking := req.answers()
	switch {
	case asking != nil && req.text == "":
		return render.NoAnswer, nil
	case asking != nil:
		return "", goOn(ctx, req.request, req.earlier, asking, req.all())
	case req.comment.IsIssue():
		return takeIssue(ctx, req)
	case req.text == "":
		return render.NothingToDo, nil
	case req.Mention && req.pull.State != forge.Open:
		return render.MentionAfterEnd(req.pull), nil
	}
	_, snapshot, err := req.Runs.Branches().Head(ctx, req.pull)
	if err != nil {
		return "", err
	}
	r, err := req.newRun(ctx, run.Do, nil, snapshot.Config)
	if err != nil {
		return "", err
	}
	return "", req.Runs.Add(ctx, r)
}

// answers returns the run whose question a mention replies to. That belongs to the last command in the same thread, or outside any.
func (req worded) answers() *run.Run {
	here := slices.DeleteFunc(slices.Clone(req.earlier.Runs), func(r *run.Run) bool { return r.ReadOnly() || r.InThread != req.comment.Thread })
	if !req.Mention || len(here) == 0 {
		return nil
	}
	last := here[len(here)-1]
	for _, r := range run.Retryable(req.earlier.Runs) {
		if r.HasQuestion() && (r == last || r.Layer != nil && last.Layer != nil && r.Layer.Stack == last.Layer.Stack) {
			return r
		}
	}
	return nil
}
