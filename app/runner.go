package app

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// builtInRunner returns the function that works jobs until its context ends.
// If there can be no runner at all, it has runs refused with the cause.
func (s *Server) builtInRunner(ctx context.Context) (func(context.Context) error, error) {
	none := func(why error) (func(context.Context) error, error) {
		if s.settings.RunnerToken == "" {
			s.reconciler.Policy.NoRunner = why
		}
		return func(context.Context) error { return nil }, nil
	}
	if s.settings.RunnerSlots == 0 {
		return none(errors.New("set HARNESS_RUNNER_SLOTS for the built-in runner, or HARNESS_RUNNER_TOKEN to let other runners join"))
	}
	builtIn, err := runner.New(s.settings.Runner, string(s.reconciler.Data), *zerolog.Ctx(ctx))
	if err != nil {
		return nil, err
	}
	if err := builtIn.CheckSandbox(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("The built-in runner is off")
		_ = builtIn.Close()
		s.noSandbox = lackOf(err)
		return none(err)
	}
	s.builtIn = builtIn
	return s.serveJobs, nil
}

func lackOf(err error) *job.Lack {
	lack := &job.Lack{Cause: err.Error(), Fix: "run `harness doctor` on its host, and do what that says"}
	if broken, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		lack.Cause, lack.Fix = broken.Explain()
	}
	return lack
}

// serveJobs does not end the server for a sandbox that has broken since the start.
func (s *Server) serveJobs(ctx context.Context) error {
	err := s.builtIn.Serve(ctx, runner.Server{URL: s.URL, Token: s.builtInToken, Slots: s.settings.RunnerSlots})
	if _, broken := errors.AsType[*sandbox.UnavailableError](err); broken {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("The built-in runner is off")
		err = nil
	} else if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, s.builtIn.Close())
}
