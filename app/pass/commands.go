package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/schedule"
	"github.com/agentharness/agent-harness/internal/store"
)

// commands carries out the commands that the forge confirms, and that have no answer yet.
func (p pass) commands(ctx context.Context, events []store.Event) error {
	slices.SortFunc(events, func(a, b store.Event) int { return forge.OldestFirst(*a.Comment, *b.Comment) })
	confirmed, err := p.confirm(ctx, events)
	admitted, flood := withinLimit(confirmed)
	errs := []error{err, p.refuseFlood(ctx, flood)}
	held := map[forge.Conversation]bool{} // a conversation's commands keep their order
	for _, event := range admitted {
		in := event.Comment.Conversation
		if held[in] {
			continue
		}
		err := p.command(ctx, event)
		held[in] = err != nil
		if !errors.Is(err, schedule.ErrStopping) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (p pass) command(ctx context.Context, event store.Event) error {
	c := *event.Comment
	if err := p.Board.RouteToThread(ctx, replyKey(event), c); err != nil {
		return err
	}
	err := p.Comment(ctx, c)
	if errors.Is(err, schedule.ErrStopping) {
		return err
	}
	if err == nil {
		return p.lease.Handled(ctx, event)
	}
	hopeless, noteErr := p.noteFailure(ctx, event, err)
	if hopeless {
		return p.giveUp(ctx, event, err)
	}
	p.announceDelay(ctx, c.Conversation, replyKey(event), render.Delayed("This command", err))
	return fmt.Errorf("command on %s: %w", c.Name(), errors.Join(err, noteErr))
}

func replyKey(event store.Event) string { return schedule.ReplyKey(schedule.ReplyID(*event.Comment)) }
