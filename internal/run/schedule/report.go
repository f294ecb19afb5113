package schedule

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/store"
)

// keepPatience is how long the push of kept work is tried, before that stays on the server.
const keepPatience = 10 * time.Minute

// Report brings each run's comment and check up to date. Progress keeps a pace, and an end is told at once.
func (s *Runs) Report(ctx context.Context) error {
	decideLinks := sync.OnceValue(func() error { return s.decideLinks(ctx) })
	return s.each(ctx, func(r *run.Run, at place) error {
		if err := decideLinks(); err != nil {
			return err
		}
		if r.Layer != nil {
			return s.reportLayer(ctx, r, at.lastOfStack)
		}
		if r.State != run.Active {
			return s.reportEnd(ctx, r)
		}
		return s.atPace(ctx, r.CreatedAt, r.ShownAt, func() error { return s.reportProgress(ctx, r, at.ahead) })
	})
}

// noteDelay keeps quiet about a single failure.
func (s *Runs) noteDelay(r *run.Run, cause error) {
	if s.delays == nil {
		s.delays = map[string]error{}
	}
	if s.Lease.Repo.Failures > 0 {
		s.delays[r.ID] = cause
	}
}

func (s *Runs) live(ctx context.Context, r *run.Run, ahead int) (render.RunStatus, error) {
	if r.Job == "" {
		return render.RunStatus{RunsAhead: ahead, Site: s.Policy.Site, Delay: s.delays[r.ID]}, nil
	}
	j, err := s.Lease.Job(ctx, r.Job)
	if err != nil {
		return render.RunStatus{}, err
	}
	noRoom, err := s.Lease.WaitsForDisk(ctx, j)
	return render.RunStatus{Running: j.State != store.Queued, ShortOfDisk: noRoom, JobsAhead: j.Ahead, Labels: j.Labels, Progress: j.Progress, Site: s.Policy.Site, Delay: s.delays[r.ID]}, err
}

func (s *Runs) reportProgress(ctx context.Context, r *run.Run, ahead int) error {
	live, err := s.live(ctx, r, ahead)
	if err != nil {
		return err
	}
	text := render.Run(r, live)
	if err := s.Board.Tell(ctx, r.Conversation(), ReplyKey(r.ID), comment.UnderWay, text); err != nil {
		return err
	}
	r.ShownAt = time.Now()
	isNew := !slices.Contains(r.Checked, r.Pull.Head)
	if isNew {
		r.Checked = append(r.Checked, r.Pull.Head)
	}
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(r.Pull.Head+text)))
	if err := s.Lease.SaveRun(ctx, r); err != nil || digest == r.Mirrored {
		return err
	}
	check := render.RunCheck(r, r.Pull.Head, text)
	check.OnlySummary = !isNew && r.Mirrored != ""
	if err := unlessFutile(ctx, r, s.Forge.Reporter.SetCheck(ctx, check)); err != nil {
		return err
	}
	r.Mirrored = digest
	return s.Lease.SaveRun(ctx, r)
}

// wrapUp does what is owed between a run's end and its last comment.
func (s *Runs) wrapUp(ctx context.Context, r *run.Run) error {
	if err := s.keepWork(ctx, r); err != nil {
		if s.Lease.Repo.Failures == 0 || time.Since(r.EndedAt) < keepPatience {
			return err
		}
		zerolog.Ctx(ctx).Warn().Err(err).Str("run", r.ID).Msg("The kept work cannot be pushed, and stays on the server")
	}
	if finish := kinds.Of(r).Finish; finish != nil {
		return finish(ctx, s.site(), r)
	}
	return s.readyMission(ctx, r)
}

func (s *Runs) reportEnd(ctx context.Context, r *run.Run) error {
	delay := s.wrapUp(ctx, r)
	if delay != nil && s.Lease.Repo.Failures == 0 {
		return delay
	}
	text := render.Run(r, render.RunStatus{Site: s.Policy.Site, Delay: delay})
	if err := errors.Join(delay, s.Board.Put(ctx, r.Conversation(), ReplyKey(r.ID), text)); err != nil {
		return err
	}
	if !slices.Contains(r.Checked, r.Pull.Head) && (r.Checked != nil || r.State == run.Done) {
		r.Checked = append(r.Checked, r.Pull.Head)
	}
	for _, commit := range r.Checked {
		if err := s.setCheck(ctx, r, commit, text); err != nil {
			return err
		}
	}
	return s.markReported(ctx, r)
}

func (s *Runs) markReported(ctx context.Context, r *run.Run) error {
	if r.Kept == nil || r.Kept.Branch != "" {
		if err := s.Repo.Mirror.SetRefs(ctx, map[string]string{r.Ref(): ""}); err != nil {
			return err
		}
	}
	zerolog.Ctx(ctx).Info().Str("run", r.ID).Str("state", string(r.State)).Int64("tokens", r.Usage.Tokens).Msg("A run ended")
	r.Reported = true
	if err := s.Lease.SaveRun(ctx, r); err != nil {
		return err
	}
	s.Ended(r)
	return nil
}

// setCheck is a courtesy: without the permission for it, the comment still says all.
func (s *Runs) setCheck(ctx context.Context, r *run.Run, commit, text string) error {
	return unlessFutile(ctx, r, s.Forge.Reporter.SetCheck(ctx, render.RunCheck(r, commit, text)))
}

// unlessFutile lets go of a write that the forge will never take.
func unlessFutile(ctx context.Context, r *run.Run, err error) error {
	if isFutile(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Str("run", r.ID).Msg("The forge refused a change that the run can do without")
		return nil
	}
	return err
}

func isFutile(err error) bool {
	return errors.Is(err, forge.ErrDenied) || errors.Is(err, forge.ErrRejected) || errors.Is(err, forge.ErrNotFound)
}
