package forge

import (
	"errors"
	"time"
)

// ErrCannotTell means that the forge does not say whether a comment was edited.
var ErrCannotTell = errors.New("the forge does not tell an edit from a reaction")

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
