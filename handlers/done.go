package handlers

import (
	"context"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

var doneCommand = slashCommand{
	Definition: command.Definition{Name: "done", Takes: "IDS", Flags: []command.Flag{specFlag}, Help: "Ticks tasks that a person has done."},
	do:         markDone,
}

func markDone(ctx context.Context, req request) (string, error) {
	head, _, err := req.Runs.Branches().Head(ctx, req.pull)
	if err != nil {
		return "", err
	}
	s, err := req.Runs.Specs().Load(ctx, req.pull, head, spec.Hints{Spec: req.Value("spec"), What: req.Arguments})
	if err != nil {
		return "", err
	}
	selection, err := s.Select(req.Arguments, true)
	if err != nil {
		return "", err
	}
	ids := slicesx.Map(selection.Tasks(), func(task tasklist.Task) string { return task.ID })
	const unchanged = "There is nothing to tick: that is done or skipped already."
	if ids == nil {
		return unchanged, req.Runs.Missions().ReadyIfComplete(ctx, req.pull.Number, head, s.Folder)
	}
	commit, err := req.Runs.Specs().Commit(ctx, req.pull, head, s.Folder, "Record "+strings.Join(ids, ", ")+" as done by hand", func(s *spec.Spec) error {
		for _, id := range ids {
			if err := s.MarkDone(id, time.Now().UTC()); err != nil {
				return err
			}
		}
		return nil
	})
	if commit != nil && err == nil {
		err = req.Runs.Missions().ReadyIfComplete(ctx, req.pull.Number, commit.ID, s.Folder)
	}
	return render.Recorded(commit, unchanged), err
}
