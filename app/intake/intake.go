// Package intake turns webhooks, and what a sweep finds, into stored events.
// It is a part of the program, and no API.
package intake

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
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

// Names returns the entries that are no globs, but each name one repository.
func (s Scope) Names() []string {
	return slicesx.Filter([]string(s), func(entry string) bool { return !strings.ContainsAny(entry, "*?[{") })
}

// Webhooks returns the sink for a forge's deliveries.
func Webhooks(db *store.Store, scope Scope, from forge.Forge) forge.Sink {
	return func(ctx context.Context, event forge.Event) error {
		if !scope.Serves(event.Repo.Name) {
			zerolog.Ctx(ctx).Info().Str("repo", event.Repo.Name).Msg("Ignored a delivery for a repository that HARNESS_REPOS does not name")
			return nil
		}
		var events []store.Event
		switch {
		case event.Comment != nil:
			events = announced(ctx, from, event)
			if events == nil {
				return takeRemark(ctx, db, event)
			}
		case event.Verdict != nil:
			return takeVerdict(ctx, db, event)
		case event.Pull != nil || event.Push != nil || event.Activity != nil:
			if event.Delivery == "" {
				event.Delivery = rand.Text()
			}
			events = []store.Event{{Event: event, Key: "delivery:" + event.Delivery}}
		}
		_, err := db.AddEvents(ctx, event.Repo, events...)
		return err
	}
}

// takeVerdict stores a check or a review for a watch, so that only the pull request that it is about is read again.
// A landing needs only a pass.
func takeVerdict(ctx context.Context, db *store.Store, event forge.Event) error {
	waiters, err := db.VerdictWaiters(ctx, event.Repo)
	switch {
	case waiters.Watch:
		return storeVerdict(ctx, db, event)
	case waiters.Landing:
		return db.Wake(ctx, event.Repo)
	}
	return err
}

// takeRemark takes a comment without a command for news of a review, since GitLab tells of a new thread in no other way.
func takeRemark(ctx context.Context, db *store.Store, event forge.Event) error {
	c := event.Comment
	if c.IsIssue() || c.Series != forge.CommentSeries || comment.IsOurs(c.Body) {
		return nil
	}
	if waiters, err := db.VerdictWaiters(ctx, event.Repo); !waiters.Watch {
		return err
	}
	event.Comment, event.Verdict = nil, &forge.Verdict{Pull: c.Pull}
	return storeVerdict(ctx, db, event)
}

func storeVerdict(ctx context.Context, db *store.Store, event forge.Event) error {
	_, err := db.AddEvents(ctx, event.Repo, store.Event{Event: event, Key: "verdict:" + cmp.Or(event.Delivery, rand.Text())})
	return err
}

// selfTimeout is how long a delivery waits for the bot's own login, which the forge is asked once.
const selfTimeout = time.Second

// announced keeps a comment that has a command. If it cannot tell whom a mention is for, it leaves that to the pass.
func announced(ctx context.Context, from forge.Forge, event forge.Event) []store.Event {
	if !strings.Contains(event.Comment.Body, "@") {
		return commands(event.Repo, "", *event.Comment)
	}
	ctx, stop := context.WithTimeout(ctx, selfTimeout)
	defer stop()
	self, err := from.Client(event.Repo).Self(ctx)
	if err != nil {
		return []store.Event{commandEvent(event.Repo, *event.Comment)}
	}
	return commands(event.Repo, self.Login, *event.Comment)
}

// commands keeps the comments that have a command for the bot with this login.
func commands(repo forge.Repo, bot string, comments ...forge.Comment) []store.Event {
	var events []store.Event
	for _, c := range comments {
		if hasCommand(c, bot) {
			events = append(events, commandEvent(repo, c))
		}
	}
	return events
}

func hasCommand(c forge.Comment, bot string) bool {
	c.Edited = false // a pass asks the forge whether it really was
	return command.In(c, bot) != nil
}

// commandEvent goes by the comment's id, whichever way that came.
func commandEvent(repo forge.Repo, c forge.Comment) store.Event {
	return store.Event{Event: forge.Event{Repo: repo, Comment: &c}, Key: store.CommandKeyPrefix + c.Ref()}
}
