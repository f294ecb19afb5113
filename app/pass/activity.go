package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/store"
)

// rereadAfter is when an issue is read again, since its timeline can lag behind the delivery and the sweep may be minutes away.
const rereadAfter = 3 * time.Second

// readActivity turns the events that only say where something happened into commands, and returns all that are then owed.
func (p pass) readActivity(ctx context.Context) ([]store.Event, error) {
	events, err := p.lease.Events(ctx)
	isActivity := func(event store.Event) bool { return event.Activity != nil }
	hints := slicesx.Filter(events, isActivity)
	if err != nil || len(hints) == 0 {
		return events, err
	}
	var errs []error
	for _, together := range slicesx.Group(hints, func(event store.Event) forge.Conversation { return *event.Activity }) {
		errs = append(errs, p.readActivityIn(ctx, *together[0].Activity, together))
	}
	events, err = p.lease.Events(ctx)
	return slices.DeleteFunc(events, isActivity), errors.Join(append(errs, err)...)
}

func (p pass) readActivityIn(ctx context.Context, in forge.Conversation, hints []store.Event) error {
	last := hints[len(hints)-1]
	if due := last.MissedAt.Add(rereadAfter); time.Now().Before(due) {
		return p.lease.WakeBy(ctx, due)
	}
	if err := intake.StoreActivity(ctx, p.lease, p.forge, in); err != nil {
		return fmt.Errorf("activity on %s: %w", in.Name(), err)
	}
	if !in.IsIssue() || !last.MissedAt.IsZero() {
		return p.lease.Handled(ctx, hints...)
	}
	return errors.Join(p.lease.SetMissedAt(ctx, last, time.Now()), p.lease.WakeBy(ctx, time.Now().Add(rereadAfter)))
}
