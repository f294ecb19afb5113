package schedule

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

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
		over[commandOf(r)], err = ended(r.Conversation(), commandOf(r))
		if err != nil {
			return err
		}
	}
	for _, r := range runs {
		if !over[commandOf(r)] {
			continue
		}
		if r.State == run.Active {
			zerolog.Ctx(ctx).Warn().Str("run", r.ID).Msg("A run has ended since the database was copied, and does not go on")
			r.End(&job.Stop{Cause: job.Cancelled})
			r.Notice = render.EndedBeforeRestore
		}
		if err := s.markReported(ctx, r); err != nil {
			return err
		}
	}
	return nil
}
