package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/app/queue"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/store"
)

const (
	// listLag is how long a forge's list may lack a comment that it has announced.
	listLag = time.Minute
	// lateDelivery is how much older than the first contact a command may be: its own delivery can be that contact, and be sent again by hand.
	lateDelivery = 24 * time.Hour
)

// confirmer tells whether a command stands as it was written, and whether its conversation is gone.
type confirmer interface {
	intake.ActivityReader
	WasEdited(ctx context.Context, c forge.Comment) (bool, error)
	OpenPulls(ctx context.Context) ([]forge.Pull, error)
}

// confirm returns the commands that are owed, each with its comment as the forge has it. It deals with all others.
// One conversation's failure does not hold up the rest.
func (p pass) confirm(ctx context.Context, events []store.Event) (owed []store.Event, err error) {
	var errs []error
	for _, together := range slicesx.Group(events, func(event store.Event) forge.Conversation { return event.Comment.Conversation }) {
		in := together[0].Comment.Conversation
		confirmed, err := p.confirmIn(ctx, in, together)
		if err != nil {
			errs = append(errs, fmt.Errorf("commands on %s: %w", in.Name(), err))
		}
		owed = append(owed, confirmed...)
	}
	return owed, errors.Join(errs...)
}

func (p pass) confirmIn(ctx context.Context, in forge.Conversation, events []store.Event) (owed []store.Event, err error) {
	history, err := p.readFor(ctx, in, events)
	if err != nil {
		return nil, err
	}
	if err := p.endLostWork(ctx, in, history); err != nil {
		return nil, err
	}
	self, err := p.forge.Self(ctx)
	if err != nil {
		return nil, err
	}
	var settled []store.Event
	for _, event := range events {
		c, found := history.Find(*event.Comment)
		if !found {
			if err := p.awaitComment(ctx, event, history); err != nil {
				return nil, err
			}
			continue
		}
		c.Edited, err = p.wasEdited(ctx, c, *event.Comment)
		if err != nil {
			return nil, err
		}
		event.Comment = &c
		switch {
		case history.Answered(c, replyKey(event)):
			zerolog.Ctx(ctx).Info().Int(in.LogField()).Int64("comment", c.ID).Msg("A command has its answer already, and is not carried out again")
			err = p.Reapply(ctx, c)
		case command.In(c, self.Login) == nil || c.CreatedAt.Before(p.lease.Repo.FirstContact.Add(-lateDelivery)):
			err = p.withdraw(ctx, event, history)
		case rounds(history, c, self) >= maxRounds:
			err = p.breakLoop(ctx, event, rounds(history, c, self))
		default:
			owed = append(owed, event)
			continue
		}
		if err != nil {
			return nil, err
		}
		settled = append(settled, event)
	}
	return owed, p.lease.Handled(ctx, settled...)
}

// readFor reads a pull request's reviews, or an issue's hand-overs, only for a command that is not among the comments.
func (p pass) readFor(ctx context.Context, in forge.Conversation, events []store.Event) (comment.History, error) {
	if !in.IsIssue() && slices.ContainsFunc(events, func(event store.Event) bool { return event.Comment.Series != forge.CommentSeries }) {
		return p.read(ctx, in, p.Board.ReadWithReviews)
	}
	history, err := p.read(ctx, in, p.Board.Read)
	lacks := func(event store.Event) bool { _, found := history.Find(*event.Comment); return !found }
	switch {
	case err != nil || !slices.ContainsFunc(events, lacks):
		return history, err
	case !in.IsIssue():
		return p.read(ctx, in, p.Board.ReadWithReviews)
	}
	handOvers, err := p.forge.HandOvers(ctx, in.Issue)
	if err != nil && !errors.Is(err, forge.ErrNotFound) {
		return history, err
	}
	history.Comments = append(history.Comments, handOvers...)
	return history, nil
}

// read takes a conversation that is gone for an empty one. A 404 says nothing of that
// while the forge hides the whole repository, or still lists the pull request as open.
func (p pass) read(ctx context.Context, in forge.Conversation, read func(context.Context, forge.Conversation) (comment.History, error)) (comment.History, error) {
	history, err := read(ctx, in)
	if !errors.Is(err, forge.ErrNotFound) {
		return history, err
	}
	open, listErr := p.forge.OpenPulls(ctx)
	if listErr != nil || slices.ContainsFunc(open, func(p forge.Pull) bool { return p.Conversation() == in }) {
		return history, err
	}
	return comment.History{}, nil
}

// wasEdited goes by what was announced where the forge cannot tell an edit from a reaction.
func (p pass) wasEdited(ctx context.Context, c, announced forge.Comment) (bool, error) {
	if !c.Edited {
		return false, nil
	}
	edited, err := p.forge.WasEdited(ctx, c)
	if errors.Is(err, forge.ErrCannotTell) {
		return announced.Edited || announced.Body != c.Body, nil
	}
	return edited, err
}

// awaitComment gives a list time to catch up, unless it has a later comment. Then it forgets
// the event altogether, so that a false delivery cannot use up the id of a true command.
func (p pass) awaitComment(ctx context.Context, event store.Event, history comment.History) error {
	overtaken := slices.ContainsFunc(history.Comments, func(c forge.Comment) bool { return c.Series == event.Comment.Series && c.ID >= event.Comment.ID })
	if event.MissedAt.IsZero() {
		event.MissedAt = time.Now()
	}
	if !overtaken && time.Since(event.MissedAt) < listLag {
		return errors.Join(p.lease.SetMissedAt(ctx, event, event.MissedAt), p.lease.WakeBy(ctx, queue.NextLook(event.MissedAt)))
	}
	if err := p.withdraw(ctx, event, history); err != nil {
		return err
	}
	return p.lease.DropEvent(ctx, event)
}

// withdraw writes only where the bot has promised an answer.
func (p pass) withdraw(ctx context.Context, event store.Event, history comment.History) error {
	c := event.Comment
	zerolog.Ctx(ctx).Warn().Int(c.LogField()).Int64("comment", c.ID).Msg("Ignored a command that the forge does not confirm: its comment is missing, edited, too old or has other words")
	if history.Own[replyKey(event)].Stage != comment.Delayed {
		return nil
	}
	return p.Board.Put(ctx, c.Conversation, replyKey(event), render.CommandWithdrawn)
}
