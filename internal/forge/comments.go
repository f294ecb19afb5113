package forge

import (
	"context"
	"errors"
	"time"
)

// ErrCannotTell means that the forge does not say whether a comment was edited.
var ErrCannotTell = errors.New("the forge does not tell an edit from a reaction")

// Comments covers conversations. Lists are oldest first.
type Comments interface {
	// Self is the account that the bot writes as.
	Self(ctx context.Context) (User, error)
	Comments(ctx context.Context, in Conversation) ([]Comment, error)
	// CommentsSince lists those on any pull request or issue that were created
	// at or after since. It is as cheap as PullsUpdatedSince.
	CommentsSince(ctx context.Context, since time.Time) ([]Comment, error)
	// WasEdited settles it for a comment that is listed as Edited, or fails with ErrCannotTell.
	WasEdited(ctx context.Context, c Comment) (bool, error)
	CreateComment(ctx context.Context, in Conversation, body string) (id int64, err error)
	EditComment(ctx context.Context, in Conversation, id int64, body string) error
	// Acknowledge puts an "eyes" reaction on a comment, and is safe to repeat.
	Acknowledge(ctx context.Context, in Conversation, id int64) error
}

// Comment is a comment in the conversation of a pull request or an issue.
type Comment struct {
	Conversation
	ID        int64     `json:"id"` // grows with time within a repository
	Author    User      `json:"author"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"createdAt"`
	// Edited is set if its time of change is not that of its creation, which need not mean an edit.
	Edited bool `json:"edited,omitempty"`
}
