// Package handlers says what each event and each slash command means.
// It is a part of the program, and no API.
package handlers

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/schedule"
)

// Repository is what handlers act on during one pass. All that they do is safe to repeat.
type Repository struct {
	// Forge is what commands ask of a forge themselves.
	Forge interface {
		briefing.Permissions
		briefing.PullReader
		Acknowledge(ctx context.Context, c forge.Comment) error
		Issue(ctx context.Context, number int) (forge.Issue, error)
		IssueEditedSince(ctx context.Context, c forge.Comment) (bool, error)
		LastReviewed(ctx context.Context, before forge.Comment) (commit string, err error)
		Self(ctx context.Context) (forge.User, error)
	}
	Reviews  kinds.Reviews
	Board    *comment.Board
	Chains   *restack.Chains
	Runs     *schedule.Runs
	Landings *land.Landings
	Watches  *watch.Watches
}

// Hints takes in the events about pull requests, pushes, checks and reviews. They only say where to look.
func (r Repository) Hints(ctx context.Context, events []forge.Event) error {
	var changes []forge.PullChange
	var pushes []forge.Push
	for _, event := range events {
		if event.Pull != nil {
			changes = append(changes, *event.Pull)
		} else if event.Push != nil {
			pushes = append(pushes, *event.Push)
		}
	}
	return errors.Join(r.Chains.NotePulls(ctx, changes...), r.Chains.NotePushes(ctx, pushes...), r.Watches.Hints(ctx, events))
}
