package handlers

import (
	"context"
	"strings"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/schedule"
	"github.com/agentharness/agent-harness/internal/run/stack"
)

// proseRequest is a request in a person's own words, with what its conversation has asked for before.
type proseRequest struct {
	request
	// text is what follows the command, and lead what its comment has above that, such as a quote.
	text, lead string
	earlier    stack.Earlier
}

// withText reads a command's words, and carries it out once.
func withText(do func(context.Context, proseRequest) (string, error)) handler {
	return func(ctx context.Context, req request) (string, error) {
		if err := kinds.CheckLength(req.Preceding + req.Arguments); err != nil {
			return "", err
		}
		earlier, err := req.Runs.Earlier(ctx, req.comment.Conversation)
		if err != nil || run.Latest(earlier.Runs, req.id) != nil {
			return "", err
		}
		text, lead := comment.Typed(req.Arguments), comment.Typed(req.Preceding)
		if strings.TrimSpace(text) == "" {
			text, lead = lead, ""
		}
		return do(ctx, proseRequest{req, text, lead, earlier})
	}
}

// all is the whole comment, but for its command.
func (req proseRequest) all() string { return render.Paragraphs(req.lead, req.text) }

// startChange queues a run of a kind that pushes to the request's pull request.
func (req proseRequest) startChange(ctx context.Context, kind run.Kind) error {
	_, snapshot, err := req.Runs.Branches().Head(ctx, req.pull)
	if err != nil {
		return err
	}
	r, err := req.newRun(ctx, kind, nil, snapshot.Config)
	if err != nil {
		return err
	}
	return req.queue(ctx, r)
}

// startAnswer queues a run of a read-only kind, on a pull request or an issue.
func (req proseRequest) startAnswer(ctx context.Context, kind run.Kind) error {
	_, snapshot, err := req.Runs.Branches().HeadToRead(ctx, req.pull)
	if err != nil {
		return err
	}
	issue, notice, err := issueAskedAbout(ctx, req)
	if err != nil {
		return err
	}
	r, err := req.newRun(ctx, kind, issue, snapshot.Config)
	if err != nil {
		return err
	}
	r.Notice = notice
	return req.queue(ctx, r)
}

// newRun takes a nil issue on a pull request.
func (req proseRequest) newRun(ctx context.Context, kind run.Kind, issue *run.Issue, settings config.Repo) (*run.Run, error) {
	agent, err := chooseAgent(req.request, settings.Agents.Default)
	if err != nil {
		return nil, err
	}
	self, err := req.Forge.Self(ctx)
	if err != nil {
		return nil, err
	}
	r := kinds.Asked(req.id, kind, req.pull, run.Request{Agent: agent, NoVerify: req.Has("no-verify"),
		Text: req.text, Lead: req.lead, Issue: issue, Mention: req.Mention, Bot: strings.TrimSuffix(self.Login, "[bot]")})
	r.InThread = req.comment.Thread
	if r.InThread == "" || !r.ReadOnly && issue != nil && issue.Title == "" { // a confidential issue's thread is so too
		return r, nil
	}
	remarks, err := req.remarks(ctx, r.Request.Bot, settings.Run.TrustedBots)
	if remarks != nil || req.comment.Lines.Path != "" {
		r.Request.Thread = &run.Thread{Lines: req.comment.Lines, Remarks: remarks}
	}
	return r, err
}

// remarks returns the thread so far. An earlier request in it, and the agent's reply, are as their run has them.
func (req proseRequest) remarks(ctx context.Context, bot string, trustedBots []string) (remarks []run.Remark, err error) {
	comments, err := req.thread(ctx)
	if err != nil {
		return nil, err
	}
	runs := map[string]*run.Run{}
	for _, r := range req.earlier.Runs {
		runs[r.ID] = r
	}
	audience := briefing.Audience{Forge: req.Forge, Bots: trustedBots}
	for _, c := range comments {
		if r := runs[schedule.ReplyID(c)]; r != nil {
			remarks = append(remarks, exchange(r, c, bot)...)
			continue
		}
		readable, err := audience.Readable(ctx, []forge.Comment{c})
		if err != nil {
			return nil, err
		}
		for _, c := range readable {
			remarks = append(remarks, run.Remark{By: c.Author.Login, Text: c.Body})
		}
	}
	return remarks, nil
}

// exchange is the comment that started a run, and the agent's reply to it.
func exchange(r *run.Run, c forge.Comment, bot string) []run.Remark {
	remarks := []run.Remark{{By: c.Author.Login, Text: comment.Typed(c.Body)}}
	if words := r.AgentReply(); words != "" {
		remarks = append(remarks, run.Remark{By: bot, Text: words})
	}
	return remarks
}
