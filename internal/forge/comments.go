package forge

import (
	"context"
	"time"
)

// Comments covers conversations. Each pull may be an IssueConversation too.
// Lists are oldest first.
type Comments interface {
	// Self is the account that the bot writes as.
	Self(ctx context.Context) (User, error)
	Comments(ctx context.Context, pull int) ([]Comment, error)
	// CommentsSince lists those on any pull request or issue that were created
	// at or after since. It is as cheap as PullsUpdatedSince.
	CommentsSince(ctx context.Context, since time.Time) ([]Comment, error)
	CreateComment(ctx context.Context, pull int, body string) (id int64, err error)
	EditComment(ctx context.Context, pull int, id int64, body string) error
	// Acknowledge puts an "eyes" reaction on a comment, and is safe to repeat.
	Acknowledge(ctx context.Context, pull int, id int64) error
}

// Comment is a comment in the conversation of a pull request or an issue.
type Comment struct {
	ID        int64     `json:"id"`   // grows with time within a repository
	Pull      int       `json:"pull"` // or an IssueConversation
	Author    User      `json:"author"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"createdAt"`
	Edited    bool      `json:"edited,omitempty"`
}
