package gitea

import (
	"context"
	"fmt"
	"time"

	sdk "code.gitea.io/sdk/gitea"
)

// timelineEntry goes round the SDK, whose type lacks the branch and cannot decode a change of labels.
// Its id is of one series with those of all comments.
type timelineEntry struct {
	ID      int64     `json:"id"`
	Type    string    `json:"type"`
	By      sdk.User  `json:"user"`
	At      time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
	// Body is "1" for a label that was added.
	Body       string    `json:"body"`
	Branch     string    `json:"old_ref"`
	Review     int64     `json:"review_id"`
	Label      sdk.Label `json:"label"`
	Assignee   sdk.User  `json:"assignee"`
	Unassigned bool      `json:"removed_assignee"`
}

// timeline makes one request: without a page number, Gitea gives all of it.
func (c *client) timeline(ctx context.Context, number int) ([]timelineEntry, error) {
	entries, _, err := get[[]timelineEntry](ctx, c, fmt.Sprintf("issues/%d/timeline", number))
	return entries, err
}
