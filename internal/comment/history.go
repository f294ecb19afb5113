package comment

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
)

// History is what the forge has now of a conversation's comments.
type History struct {
	Comments []forge.Comment
	// Own has the bot's first comment with each key.
	Own map[string]Own
}

// Read asks the forge, and adds to the ledger those of the bot's comments that it lacks.
func (b *Board) Read(ctx context.Context, in forge.Conversation) (History, error) {
	return b.read(ctx, in, false)
}

// ReadWithReviews is Read with what was said in reviews and on lines, which takes more requests.
func (b *Board) ReadWithReviews(ctx context.Context, in forge.Conversation) (History, error) {
	return b.read(ctx, in, true)
}

func (b *Board) read(ctx context.Context, in forge.Conversation, withReviews bool) (History, error) {
	self, err := b.Forge.Self(ctx)
	if err != nil {
		return History{}, err
	}
	found := History{Own: map[string]Own{}}
	found.Comments, err = b.Forge.Comments(ctx, in)
	if err != nil {
		return History{}, err
	}
	if withReviews && !in.IsIssue() {
		reviews, err := b.Forge.ReviewComments(ctx, in.Pull)
		if err != nil {
			return History{}, err
		}
		found.Comments = append(found.Comments, reviews...)
		slices.SortStableFunc(found.Comments, func(a, b forge.Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	}
	for _, c := range slices.Backward(found.Comments) {
		if own, isMarked := parse(c); isMarked && c.Author.Login == self.Login {
			found.Own[own.Key] = own
		}
	}
	return found, b.remember(ctx, in, found)
}

// Find returns a comment as the forge has it now.
func (h History) Find(like forge.Comment) (forge.Comment, bool) {
	for _, c := range h.Comments {
		if c.ID == like.ID && c.Series == like.Series && c.Conversation == like.Conversation {
			return c, true
		}
	}
	return forge.Comment{}, false
}

// Answered reports whether the bot has answered a command, in the comment with a key or along with others.
func (h History) Answered(command forge.Comment, key string) bool {
	if own, exists := h.Own[key]; exists && own.Stage != Delayed {
		return true
	}
	for _, own := range h.Own {
		if own.Stage.answers(command) {
			return true
		}
	}
	return false
}

// Ended reports whether the comment with a key tells the end of its run or landing.
func (h History) Ended(key string) bool {
	own, exists := h.Own[key]
	return exists && own.Stage == Final
}

// Recalled has the conversations of a repository that this process has searched for comments
// which the ledger lacks. Once is enough, since a ledger is restored only while the servers are stopped.
type Recalled map[forge.Conversation]bool

// recall looks on the forge for a comment that the ledger lacks.
func (b *Board) recall(ctx context.Context, want Posted) (Posted, error) {
	if b.Recalled == nil || b.Recalled[want.Conversation] {
		return Posted{}, nil
	}
	found, err := b.Read(ctx, want.Conversation)
	if isPermanent(err) {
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
