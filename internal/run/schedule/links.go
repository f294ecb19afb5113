package schedule

import (
	"context"

	"github.com/rs/zerolog"
)

// decideLinks notes who can read the comments of new runs, and so their links. A forge
// that does not say holds nothing up: until it does, those links open only a summary.
func (s *Runs) decideLinks(ctx context.Context) error {
	if due, err := s.Lease.AnyLinkUndecided(ctx); !due {
		return err
	}
	info, err := s.Forge.Reporter.Info(ctx)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Cannot tell whether the repository is private")
		return nil
	}
	return s.Lease.DecideLinks(ctx, info.Private)
}
