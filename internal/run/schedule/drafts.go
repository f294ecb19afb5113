package schedule

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/stack"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

// ReadyDrafts keeps the bot's own drafts, and their notes, in step with what they are built on.
func (s *Runs) ReadyDrafts(ctx context.Context) error {
	runs, err := s.Lease.WatchedRuns(ctx)
	errs := []error{err}
	for _, r := range runs {
		if r.HoldsDraft() {
			errs = append(errs, s.followParent(ctx, r))
		}
	}
	return errors.Join(errs...)
}

func (s *Runs) followParent(ctx context.Context, r *run.Run) (err error) {
	on, held := stack.WaitsFor(r, s.Chains.Graph)
	switch {
	case held && on == r.Layer.On:
		return nil
	case held:
		err = s.renote(ctx, r.Pull.Number, s.Chains.Graph[on].Pull)
	case s.Chains.Graph[r.Pull.Number] != nil: // otherwise it ended long ago
		err = s.ready(ctx, r.Pull.Number, render.WithoutDependsOn)
	}
	if err := unlessFutile(ctx, r, err); err != nil {
		return err
	}
	r.Layer.On, r.Layer.Held = on, held
	return s.Lease.SaveRun(ctx, r)
}

// renote has a draft's note name another parent, unless a person has taken the note out.
func (s *Runs) renote(ctx context.Context, number int, parent forge.Pull) error {
	pull, err := s.Forge.Pulls.Pull(ctx, number)
	body, noted := render.WithoutDependsOn(pull.Body)
	if err != nil || !noted {
		return err
	}
	return s.Forge.Author.SetBody(ctx, number, render.DependsOn(parent)+"\n\n"+body)
}

// readyMission readies the draft that a plan opened, if a run has left its mission complete.
func (s *Runs) readyMission(ctx context.Context, r *run.Run) error {
	if r.Conversation().IsIssue() || r.State != run.Done || r.Request.Plan == "" || r.Unopened() {
		return nil
	}
	return s.ReadyIfComplete(ctx, r.Conversation().Pull, r.Pull.Head, spec.FolderAt(r.Request.Spec))
}

// ReadyIfComplete readies the draft that a plan opened, if a commit has a complete mission in a folder. It is safe to repeat.
func (s *Runs) ReadyIfComplete(ctx context.Context, pull int, commit string, folder spec.Folder) error {
	if has, err := s.Repo.Obtain(ctx, commit, ""); !has {
		return err
	}
	m, err := spec.ReadMission(s.Repo.Mirror.FS(ctx, commit), folder)
	if err != nil && !refusal.Is(err) {
		return err
	} else if m == nil || m.Status != mission.Complete {
		return nil
	}
	err = s.ready(ctx, pull, render.WithoutMissionDraftNote)
	if isFutile(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Int("pr", pull).Msg("The forge refused to ready the draft of a complete mission")
		return nil
	}
	return err
}

// ready drops the note last. Without it, a draft is a person's doing.
func (s *Runs) ready(ctx context.Context, number int, withoutNote func(body string) (string, bool)) error {
	pull, err := s.Forge.Pulls.Pull(ctx, number)
	body, noted := withoutNote(pull.Body)
	if err != nil || !noted {
		return err
	}
	if pull.Draft && pull.State == forge.Open {
		if err := s.Forge.Author.SetDraft(ctx, pull.Number, false); err != nil {
			return err
		}
	}
	return s.Forge.Author.SetBody(ctx, pull.Number, body)
}
