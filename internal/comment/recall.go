package comment

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Recalled has the conversations of a repository that this process has searched for comments
// which the ledger lacks. Once is enough, since a ledger is restored only while the servers are stopped.
type Recalled map[forge.Conversation]bool

// recall looks on the forge for a comment that the ledger lacks.
func (b *Board) recall(ctx context.Context, want Posted) (Posted, error) {
	if b.Recalled == nil || b.Recalled[want.Conversation] {
		return Posted{}, nil
	}
	found, err := b.Read(ctx, want.Conversation)
	if errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrRejected) {
		return Posted{}, nil // if that is a mistake, it must not cost the comment
	}
	return Posted{ID: found.Own[want.Key].ID, Thread: found.Own[want.Key].Thread}, err
}

func (b *Board) remember(ctx context.Context, in forge.Conversation, found History) error {
	if b.Recalled == nil {
		return nil
	}
	for key, own := range found.Own {
		if b.Recalled[in] && own.Thread == "" { // the first search may have left out the threads
			continue
		}
		_, known, err := b.Ledger.Posted(ctx, in, key)
		if err == nil && !known {
			err = b.Ledger.SavePosted(ctx, Posted{Conversation: in, Key: key, ID: own.ID, Thread: own.Thread})
		}
		if err != nil {
			return err
		}
	}
	b.Recalled[in] = true
	return nil
}
