package handlers

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/spec"
)

var answerCommand = slashCommand{
	Definition: command.Definition{Name: "answer", Takes: "ANSWERS", Prose: true, Flags: []command.Flag{agentFlag, specFlag},
		Help: "Answers a plan's questions, as in `1b 2a,c 3 \"last quarter\"`. Planning then goes on."},
	onIssues: true,
	do:       onMission(answerQuestions),
}

func answerQuestions(ctx context.Context, req request) (string, error) {
	m, err := findMission(ctx, req)
	if err != nil {
		return "", err
	}
	if len(m.plan.Questions) > 0 { // a letter means what it did when it was read
		if reply, err := m.showIfChanged(ctx, req); reply != "" || err != nil {
			return reply, err
		}
	}
	answers, err := m.plan.Answer(req.Arguments, comment.Visible)
	if err != nil {
		return "", refusal.New(render.AnswersRefused(err))
	}
	// The run comes first and has the answers too, so that none is lost if their commit fails.
	if err := m.planAgain(ctx, req, m.plan.Answered(answers)); err != nil {
		return "", err
	}
	_, err = req.Runs.Specs().Commit(ctx, req.pull, m.head, m.Folder, "Record the answers", func(s *spec.Spec) error { return s.Clarify(answers) })
	return "", err
}
