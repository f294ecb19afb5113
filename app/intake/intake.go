// Package intake turns webhooks, and what a sweep finds, into stored events.
// It is a part of the program, and no API.
package intake

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

// Scope is the globs of the repositories that the bot serves. An empty one allows all.
type Scope []string

// Serves ignores letter case, as forges do.
func (s Scope) Serves(name string) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(glob string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(name))
	})
}

// Webhooks returns the sink for a forge's deliveries.
func Webhooks(db *store.Store, scope Scope) forge.Sink {
	return func(ctx context.Context, event forge.Event) error {
		if !scope.Serves(event.Repo.Name) {
			zerolog.Ctx(ctx).Info().Str("repo", event.Repo.Name).Msg("Ignored a delivery for a repository that HARNESS_REPOS does not name")
			return nil
		}
		var events []store.Event
		switch {
		case event.Comment != nil:
			events = commands(event.Repo, *event.Comment)
			if events == nil {
				return nil
			}
		case event.Verdict != nil:
			return db.WakeLandings(ctx, event.Repo)
		case event.Pull != nil || event.Push != nil:
			if event.Delivery == "" {
				event.Delivery = rand.Text()
			}
			events = []store.Event{{Event: event, Key: "delivery:" + event.Delivery}}
		}
		_, err := db.AddEvents(ctx, event.Repo, events...)
		return err
	}
}

// commands keeps the comments that have one. They go by the comment's id, whichever way they came.
func commands(repo forge.Repo, comments ...forge.Comment) []store.Event {
	var events []store.Event
	for _, c := range comments {
		unedited := c
		unedited.Edited = false // a pass asks the forge whether it really was
		if command.In(unedited) != nil {
			events = append(events, store.Event{Event: forge.Event{Repo: repo, Comment: &c}, Key: store.CommandKeyPrefix + strconv.FormatInt(c.ID, 10)})
		}
	}
	return events
}
