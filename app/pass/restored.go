package pass

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run/schedule"
)

// catchUp ends the runs and landings whose comments show that they ended after the database was copied.
// Nothing else may happen before it, and no runner gets a job.
func (p pass) catchUp(ctx context.Context) error {
	if !p.lease.Repo.MayBeBehind {
		return nil
	}
	conversations := map[int]comment.Conversation{}
	ended := func(pull int, id string) (bool, error) {
		if _, isRead := conversations[pull]; !isRead {
			conversation, err := p.read(ctx, pull)
			if err != nil {
				return false, fmt.Errorf("compare the work under way with its comments: %w", err)
			}
			conversations[pull] = conversation
		}
		return conversations[pull].Ended(schedule.ReplyKey(id)), nil
	}
	if err := p.Landings.CloseEnded(ctx, ended); err != nil {
		return err
	}
	if err := p.Runs.CloseEnded(ctx, ended); err != nil {
		return err
	}
	return p.lease.CaughtUp(ctx)
}

// disown says of each run and landing that a conversation shows as under way, and the database lacks, that it is over.
func (p pass) disown(ctx context.Context, pull int, conversation comment.Conversation) error {
	for key, own := range conversation.Own {
		if own.Stage != comment.UnderWay {
			continue
		}
		known, err := p.knows(ctx, pull, schedule.IDOfReply(key))
		if err == nil && !known {
			err = p.Board.Put(ctx, pull, key, render.LostInRestore)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p pass) knows(ctx context.Context, pull int, id string) (bool, error) {
	if isRun, err := p.Runs.Exists(ctx, pull, id); isRun || err != nil {
		return isRun, err
	}
	landings, err := p.lease.RecentLandings(ctx)
	return slices.ContainsFunc(landings, func(l *land.Landing) bool { return l.ID == id }), err
}
