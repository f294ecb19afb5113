package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Publish deals with the jobs that runners have finished.
func (s *Runs) Publish(ctx context.Context) error {
	if due, err := s.Lease.AnyJobFinished(ctx); !due {
		return err
	}
	return s.each(ctx, func(r *run.Run, _ place) error { return s.parts().collector.collect(ctx, r) })
}

// Queue gives a job to the first run of each branch, if it has none.
func (s *Runs) Queue(ctx context.Context) error {
	if due, err := s.Lease.AnyRunLacksJob(ctx); !due {
		return err
	}
	return s.each(ctx, func(r *run.Run, at place) error { return s.parts().starter.start(ctx, r, at.ahead) })
}

// Report brings each run's comment and check up to date. Progress keeps a pace, and an end is told at once.
func (s *Runs) Report(ctx context.Context) error {
	decideLinks := sync.OnceValue(func() error { return s.parts().reporter.decideLinks(ctx) })
	return s.each(ctx, func(r *run.Run, at place) error {
		if err := decideLinks(); err != nil {
			return err
		}
		return s.parts().reporter.report(ctx, r, at)
	})
}

// UpdatePulls keeps the bot's own drafts, and their notes, in step with what they are built on. It also has
// a pull request's description say that it is verified only with changed tests, for as long as it holds them.
func (s *Runs) UpdatePulls(ctx context.Context) error {
	runs, err := s.Lease.RunsFollowingPulls(ctx)
	for _, r := range runs {
		if r.HoldsDraft() {
			err = errors.Join(err, s.parts().notes.followParent(ctx, r))
		}
		if r.NotesChangedTests() {
			err = errors.Join(err, s.parts().notes.followChangedTests(ctx, r))
		}
	}
	return err
}

// ExpireWork deletes the branches of kept work that nobody has come back for.
func (s *Runs) ExpireWork(ctx context.Context) error {
	old, err := s.Lease.RunsWithOldWork(ctx)
	for _, r := range old {
		if err := s.parts().kept.expire(ctx, r); err != nil {
			return err
		}
	}
	return err
}

// CloseEnded closes the active runs of which ended says that their comment tells their end. It leaves that comment as it is.
func (s *Runs) CloseEnded(ctx context.Context, ended func(conversation forge.Conversation, id string) (bool, error)) error {
	runs, err := s.Lease.OpenRuns(ctx)
	if err != nil {
		return err
	}
	over := map[string]bool{} // by command, since the layers of a stack share one
	for _, r := range runs {
		if r.State != run.Active {
			continue
		}
		over[r.CommandID()], err = ended(r.Conversation(), r.CommandID())
		if err != nil {
			return err
		}
	}
	for _, r := range runs {
		if !over[r.CommandID()] {
			continue
		}
		if r.State == run.Active {
			zerolog.Ctx(ctx).Warn().Str("run", r.ID).Msg("A run has ended since the database was copied, and does not go on")
			r.End(&job.Stop{Cause: job.Cancelled})
			r.Notice = render.EndedBeforeRestore
		}
		if err := s.parts().reporter.markReported(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// place is where a run stands among the open ones.
type place struct {
	// ahead counts the active runs that it waits for.
	ahead int
	// lastOfStack is set for the last open layer of a stack.
	lastOfStack bool
}

// each calls step for each open run. One run's failure does not hold up the others.
func (s *Runs) each(ctx context.Context, step func(*run.Run, place) error) error {
	runs, err := s.Lease.OpenRuns(ctx)
	errs := []error{err}
	last := map[string]*run.Run{}
	for _, r := range runs {
		if r.Layer != nil {
			last[r.Layer.Stack] = r
		}
	}
	var unfinished []*run.Run
	for _, r := range runs {
		stepErr := step(r, place{ahead: run.Ahead(r, unfinished), lastOfStack: r.Layer != nil && last[r.Layer.Stack] == r})
		if stepErr != nil {
			errs = append(errs, fmt.Errorf("run %s: %w", r.ID, stepErr))
			s.noteDelay(r, stepErr)
		}
		if r.State == run.Active || stepErr != nil {
			unfinished = append(unfinished, r)
		}
	}
	return errors.Join(errs...)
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
