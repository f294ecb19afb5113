package restack

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/forge"
)

// CloseEnded closes the active landings of which ended says that their comment tells their end. It leaves that comment as it is.
func (s *Landings) CloseEnded(ctx context.Context, ended func(in forge.Conversation, id string) (bool, error)) error {
	landings, err := s.Ledger.OpenLandings(ctx)
	if err != nil {
		return err
	}
	for _, l := range landings {
		if !l.Active() {
			continue
		}
		if isOver, err := ended(l.Order.Conversation, l.ID); err != nil {
			return err
		} else if !isOver {
			continue
		}
		zerolog.Ctx(ctx).Warn().Str("landing", l.ID).Msg("A landing has ended since the database was copied, and does not go on")
		l.Stop, l.ClosedAt = &land.Stop{Cause: land.Cancelled}, time.Now().UTC()
		if err := s.hold(ctx, landings); err != nil {
			return err
		}
		if err := s.Ledger.SaveLanding(ctx, l); err != nil {
			return err
		}
	}
	return nil
}
