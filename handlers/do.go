package handlers

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/schedule"
)

var doCommand = slashCommand{
	Definition: command.Definition{Name: "do", Takes: "TEXT", Prose: true, OptionsFirst: true, Flags: []command.Flag{agentFlag, {Name: "no-verify"}, landFlag},
		Help: "Has an agent change this pull request as you say. On an issue, TEXT is optional, and it opens a pull request that closes the issue."},
	onIssues:       true,
	instructsAgent: true,
	do:             orLanding(withText(do)),
}

func do(ctx context.Context, req proseRequest) (string, error) {
	asking, err := req.answers(ctx)
	switch {
	case err != nil:
		return "", err
	case asking != nil && req.text == "":
		return render.NoAnswer, nil
	case asking != nil:
		return "", resumeRun(ctx, req.request, req.earlier, asking, req.all())
	case req.comment.IsIssue():
		return takeIssue(ctx, req)
	case req.text == "":
		return render.NothingToDo, nil
	case req.Mention && req.pull.State != forge.Open:
		return render.MentionAfterEnd(req.pull), nil
	}
	return "", req.startChange(ctx, kinds.Do)
}

// answers returns the run whose question a mention replies to. That belongs to the last command in the same thread, or outside any.
func (req proseRequest) answers(ctx context.Context) (*run.Run, error) {
	if !req.Mention {
		return nil, nil
	}
	here, err := req.runsHere(ctx)
	if len(here) == 0 {
		return nil, err
	}
	last := here[len(here)-1]
	return slicesx.Find(run.Retryable(req.earlier.Runs), func(r *run.Run) bool { return r.HasQuestion() && r.CommandID() == last.CommandID() }), nil
}

// runsHere lists the work that was asked for in the same place. GitLab makes a thread of any comment
// that gets a reply, so one that begins with the bot's comment or with a run's command is in the conversation.
func (req proseRequest) runsHere(ctx context.Context) ([]*run.Run, error) {
	in := func(thread string) []*run.Run {
		return slices.DeleteFunc(slices.Clone(req.earlier.Runs), func(r *run.Run) bool { return r.ReadOnly || r.InThread != thread })
	}
	if here := in(req.comment.Thread); len(here) > 0 || req.comment.Lines.Path != "" {
		return here, nil
	}
	before, err := req.thread(ctx)
	if len(before) == 0 || !comment.IsOurs(before[0].Body) && run.Latest(req.earlier.Runs, schedule.ReplyID(before[0])) == nil {
		return nil, err
	}
	return in(""), err
}
