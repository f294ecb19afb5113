package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

var statusCommand = slashCommand{
	Definition: command.Definition{Name: "status", Flags: []command.Flag{specFlag}, Help: "Shows where the spec stands, what to do next, and what each watched pull request waits for."},
	onIssues:   true,
	passive:    true,
	do:         showStatus,
}

// showStatus needs no spec where something is watched.
func showStatus(ctx context.Context, req request) (string, error) {
	watched, err := req.Watches.In(ctx, req.comment.Conversation)
	if err != nil {
		return "", err
	}
	status, err := specStatus(ctx, req)
	if watched != nil && refusal.Is(err) && !req.Has("spec") {
		err = nil
	}
	return render.Paragraphs(status, render.Watches(watched)), err
}

func specStatus(ctx context.Context, req request) (string, error) {
	head, err := headOf(ctx, req)
	if err != nil {
		return "", err
	}
	s, err := req.Runs.Specs().Load(ctx, req.pull, head, spec.Hints{Spec: req.Value("spec")})
	if err != nil {
		return "", err
	}
	waiting, err := req.Runs.Specs().Waiting(ctx, req.pull)
	if err == nil {
		err = waiting(s)
	}
	if err != nil {
		return "", err
	}
	earlier, err := req.Runs.Earlier(ctx, req.comment.Conversation)
	if err == nil { // a stack's blocked tasks are on no branch yet
		err = kinds.RecordBlocked(s, run.Retryable(earlier.Runs)...)
	}
	if err != nil {
		return "", err
	}
	var known []forge.Pull
	if !req.comment.IsIssue() {
		known = append(known, req.pull)
	}
	pulls, err := briefing.Pulls(ctx, req.Forge, s, known...)
	if err != nil {
		return "", err
	}
	active, err := req.Runs.Active(ctx, req.comment.Conversation)
	return render.Status(s.Summary(pulls), active), err
}

// headOf returns the commit that a conversation is about. An issue's is the default branch.
func headOf(ctx context.Context, req request) (string, error) {
	if !req.comment.IsIssue() {
		return req.Runs.Repo.HeadOf(ctx, req.pull)
	}
	base, err := req.Runs.Branches().Base(ctx, 0)
	return base.Head, err
}
