package pass

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/schedule"
)

// catchUp ends the runs and landings whose comments show that they ended after the database was copied.
// Nothing else may happen before it, and no runner gets a job.
func (p pass) catchUp(ctx context.Context) error {
	if !p.lease.Repo.MayBeBehind {
		return nil
	}
	histories := map[forge.Conversation]comment.History{}
	ended := func(in forge.Conversation, id string) (bool, error) {
		if _, isRead := histories[in]; !isRead {
			history, err := p.read(ctx, in, p.Board.ReadWithReviews)
			if err != nil {
				return false, fmt.Errorf("compare the work under way with its comments: %w", err)
			}
			histories[in] = history
		}
		return histories[in].Ended(schedule.ReplyKey(id)), nil
	}
	if err := p.Landings.CloseEnded(ctx, ended); err != nil {
		return err
	}
	if err := p.Runs.CloseEnded(ctx, ended); err != nil {
		return err
	}
	return p.lease.CaughtUp(ctx)
}

// endLostWork says of each run and landing that a conversation shows as under way, and the database lacks, that it is over.
func (p pass) endLostWork(ctx context.Context, in forge.Conversation, history comment.History) error {
	for key, own := range history.Own {
		if own.Stage != comment.UnderWay {
			continue
		}
		known, err := p.knows(ctx, in, schedule.IDOfReply(key))
		if err == nil && !known {
			err = p.Board.Put(ctx, in, key, render.LostInRestore)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p pass) knows(ctx context.Context, in forge.Conversation, id string) (bool, error) {
	if isRun, err := p.Runs.Exists(ctx, in, id); isRun || err != nil {
		return isRun, err
	}
	landings, err := p.lease.RecentLandings(ctx)
	return slices.ContainsFunc(landings, func(l *land.Landing) bool { return l.ID == id }), err
}
