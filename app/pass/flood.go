package pass

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

// maxWaitingCommands is how many commands of one person can wait in a repository.
const maxWaitingCommands = 50

// withinLimit returns the commands that may be carried out, and the others by person and conversation.
func withinLimit(commands []store.Event) (admitted []store.Event, refused [][]store.Event) {
	type group struct {
		person int64
		in     forge.Conversation
		series forge.Series
	}
	waiting, groups := map[int64]int{}, map[group]int{}
	for _, event := range commands {
		g := group{event.Comment.Author.ID, event.Comment.Conversation, event.Comment.Series}
		waiting[g.person]++
		if waiting[g.person] <= maxWaitingCommands {
			admitted = append(admitted, event)
		} else if i, ok := groups[g]; ok {
			refused[i] = append(refused[i], event)
		} else {
			groups[g], refused = len(refused), append(refused, []store.Event{event})
		}
	}
	return admitted, refused
}

// refuseFlood answers each group with one comment, so that a flood cannot use up the forge's rate limit.
func (p pass) refuseFlood(ctx context.Context, groups [][]store.Event) error {
	for _, events := range groups {
		first, last := *events[0].Comment, *events[len(events)-1].Comment
		err := p.Board.PutAtStage(ctx, first.Conversation, replyKey(events[0]), comment.Answering(first, last), render.TooManyCommands(first.Author.Login, len(events), maxWaitingCommands))
		if err == nil || errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrDenied) {
			err = p.lease.Handled(ctx, events...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
