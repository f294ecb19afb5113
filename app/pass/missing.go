package pass

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

// giveUpAfter is how long a command may meet nothing but 404s before it is given up.
const giveUpAfter = time.Hour

// noteFailure stores since when a command has met 404s, and reports whether what it needs is gone for good.
// A 404 counts only while the repository answers, since a forge hides all of it from a token that has lost access.
func (p pass) noteFailure(ctx context.Context, event store.Event, cause error) (hopeless bool, err error) {
	missing := errors.Is(cause, forge.ErrNotFound)
	if missing {
		_, err := p.forge.OpenPulls(ctx)
		missing = err == nil
	}
	switch counting := !event.MissedAt.IsZero(); {
	case missing && counting:
		return time.Since(event.MissedAt) >= giveUpAfter, nil
	case missing:
		return false, p.lease.SetMissedAt(ctx, event, time.Now())
	case counting:
		return false, p.lease.SetMissedAt(ctx, event, time.Time{})
	}
	return false, nil
}

// giveUp tells the log too, since the conversation may be what is gone.
func (p pass) giveUp(ctx context.Context, event store.Event, cause error) error {
	c := *event.Comment
	reply := "**This command was given up:** for an hour, the forge has not found something that it needs. Check what has become of that, and give it again.\n\n" + render.Block(cause.Error())
	if err := p.Board.Put(ctx, c.Conversation, replyKey(event), reply); err != nil {
		return err
	}
	zerolog.Ctx(ctx).Warn().Err(cause).Int(c.LogField()).Str("by", c.Author.Login).Int64("comment", c.ID).Msg("A command was given up")
	return p.lease.Handled(ctx, event)
}
