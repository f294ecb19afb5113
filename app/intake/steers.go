package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/store"
)

// clockSkew is how far a forge's clock may be behind the server's.
const clockSkew = time.Hour

type steerFinder interface {
	ActivityReader
	Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error)
	CanWrite(ctx context.Context, user forge.User) (bool, error)
}

// SteerWaits reports whether a writer's steer for a run has yet to be carried out. It asks
// the forge as well, since a push must not overtake one whose delivery is late or lost.
func SteerWaits(ctx context.Context, lease *store.Lease, client steerFinder, r *run.Run) (bool, error) {
	self, err := client.Self(ctx)
	if err != nil {
		return false, err
	}
	places := []forge.Conversation{r.Conversation()}
	if r.Layer != nil && !r.Unopened() {
		places = append(places, r.Pull.Conversation())
	}
	for _, in := range places {
		if err := findSteers(ctx, lease, client, in, self.Login, r.CreatedAt.Add(-clockSkew)); err != nil && !errors.Is(err, forge.ErrNotFound) {
			return false, err
		}
	}
	events, err := lease.Events(ctx)
	for _, event := range events {
		if c := event.Comment; c != nil && isSteer(*c, self.Login) && r.Concerns(c.Conversation) {
			// Or anyone could hold the push up.
			if canWrite, err := client.CanWrite(ctx, c.Author); canWrite || err != nil {
				return canWrite, err
			}
		}
	}
	return false, err
}

func findSteers(ctx context.Context, lease *store.Lease, client steerFinder, in forge.Conversation, bot string, since time.Time) error {
	comments, err := client.Comments(ctx, in)
	if err != nil {
		return err
	}
	comments = slices.DeleteFunc(comments, func(c forge.Comment) bool { return c.CreatedAt.Before(since) || !isSteer(c, bot) })
	if err := lease.AddEvents(ctx, commands(lease.Repo.Repo, bot, comments...)...); err != nil || in.IsIssue() {
		return err
	}
	return StoreActivity(ctx, lease, client, in)
}

func isSteer(c forge.Comment, bot string) bool {
	return slices.ContainsFunc(command.In(forge.Comment{Body: c.Body}, bot), func(line command.Line) bool {
		_, err := command.Parse(line, []command.Definition{{Name: "steer", Prose: true}})
		return err == nil
	})
}
