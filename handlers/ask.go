package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run"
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
	_, snapshot, err := req.Runs.Branches().HeadToRead(ctx, req.pull)
	if err != nil {
		return "", err
	}
	issue, notice, err := issueAskedAbout(ctx, req)
	if err != nil {
		return "", err
	}
	r, err := req.newRun(ctx, run.Ask, issue, snapshot.Config)
	if err != nil {
		return "", err
	}
	r.Notice = notice
	return "", req.Runs.Add(ctx, r)
}

// issueAskedAbout has a stranger's text only from an earlier hand-over, since a question vouches for nothing.
func issueAskedAbout(ctx context.Context, req proseRequest) (issue *run.Issue, notice string, err error) {
	if !req.comment.IsIssue() {
		return nil, "", nil
	}
	current, err := req.Forge.Issue(ctx, req.comment.Issue)
	if err != nil {
		return nil, "", err
	}
	if !current.Author.Bot {
		if isWriter, err := req.Forge.CanWrite(ctx, current.Author); isWriter || err != nil {
			return asRead(req.comment.Issue, current), "", err
		}
	}
	if last := lastHandOver(req.earlier.Runs); last != nil {
		return last.Request.Issue, "", nil
	}
	return &run.Issue{Number: req.comment.Issue}, render.IssueUnread, nil
}
