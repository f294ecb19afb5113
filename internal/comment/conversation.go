package comment

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Conversation is what the forge has now of a pull request's or an issue's comments.
type Conversation struct {
	Comments []forge.Comment
	// Own has the bot's first comment with each key.
	Own map[string]Own
}

// Read asks the forge, and adds to the ledger those of the bot's comments that it lacks.
func (b *Board) Read(ctx context.Context, pull int) (Conversation, error) {
	self, err := b.Forge.Self(ctx)
	if err != nil {
		return Conversation{}, err
	}
	found := Conversation{Own: map[string]Own{}}
	found.Comments, err = b.Forge.Comments(ctx, pull)
	if err != nil {
		return Conversation{}, err
	}
	for _, c := range slices.Backward(found.Comments) {
		if own, isMarked := parse(c); isMarked && c.Author.Login == self.Login {
			found.Own[own.Key] = own
		}
	}
	return found, b.remember(ctx, pull, found)
}

// Answered reports whether the bot has answered a command, in the comment with a key or along with others.
func (c Conversation) Answered(command forge.Comment, key string) bool {
	if own, exists := c.Own[key]; exists && own.Stage != Delayed {
		return true
	}
	for _, own := range c.Own {
		if own.Stage.answers(command) {
			return true
		}
	}
	return false
}

// Ended reports whether the comment with a key tells the end of its run or landing.
func (c Conversation) Ended(key string) bool {
	own, exists := c.Own[key]
	return exists && own.Stage == Final
}
