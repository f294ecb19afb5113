package intake

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

const (
	// overlap is read again each time, since a forge's lists can lag behind its clock.
	overlap = time.Minute
	// lookBack is how old a merge can be, at the first contact, and still be acted on.
	lookBack = 24 * time.Hour
	// idleStep is how many empty sweeps add one more interval to the wait.
	idleStep = 10
	// Where each request counts, the sweeps of active repositories get one part in limitParts, and so do those of idle ones.
	limitParts    = 5
	sweepRequests = 3
)

// Sweeper finds on one forge the merges and commands whose delivery never came.
type Sweeper struct {
	Store    *store.Store
	Forge    forge.Forge
	Scope    Scope
	Interval time.Duration
	// OnlySource is set when there are no webhooks, so that idle repositories must not wait long.
	OnlySource bool
	// ListeningSince is when this server began to take webhooks.
	ListeningSince time.Time
	// SharedScope is set when a name in the scope may be meant for another forge.
	SharedScope bool
	// LookAgain cuts short the wait for the next search for repositories.
	LookAgain chan struct{}
}

// commentLister also lists the latest comments of a whole repository.
type commentLister interface {
	ActivityReader
	CommentsSince(ctx context.Context, since time.Time) ([]forge.Comment, error)
}

// poller is what a sweep reads of one repository.
type poller interface {
	commentLister
	IssuesUpdatedSince(ctx context.Context, since time.Time) ([]forge.IssueChange, error)
	Info(ctx context.Context) (forge.RepoInfo, error)
	OpenPulls(ctx context.Context) ([]forge.Pull, error)
	PullsUpdatedSince(ctx context.Context, since time.Time) ([]forge.Pull, error)
}

// Sweep reads one repository. It returns how far it got, and when the next sweep is due.
func (s *Sweeper) Sweep(ctx context.Context, repo store.Repo) (store.Cursor, time.Time) {
	client := s.Forge.Client(repo.Repo)
	if quiet := client.QuietUntil(); quiet.After(time.Now()) {
		return repo.Cursor, quiet
	}
	cursor, found, err := s.read(ctx, client, repo)
	whole, err := repoOutcome(ctx, client, err)
	if noteMissing(&cursor, whole) {
		forgotten, forgetErr := s.Store.Forget(ctx, repo.Key)
		err = errors.Join(err, forgetErr)
		if forgotten {
			zerolog.Ctx(ctx).Warn().Err(err).Str("repo", repo.Name).Time("since", cursor.MissingSince).Msg("A repository that stayed missing is forgotten")
			return cursor, time.Now()
		}
	}
	cursor.Idle++
	if found {
		cursor.Idle, repo.ActiveAt = 0, time.Now()
	}
	peers, countErr := s.Store.Peers(ctx, repo)
	cursor.Fault = ""
	err = errors.Join(err, countErr)
	if err != nil && ctx.Err() == nil {
		cursor.Fault = err.Error()
		zerolog.Ctx(ctx).Error().Err(err).Str("repo", repo.Name).Msg("The sweep failed, and will try again")
	}
	if err != nil && cursor.Idle < idleStep {
		peers = 0 // a passing fault must not put it off for hours
	}
	next := time.Now().Add(s.wait(cursor.Idle, peers, s.Forge.RateLimit()))
	if limit, ok := errors.AsType[*forge.RateLimitError](err); ok && limit.Until.After(next) {
		next = limit.Until
	}
	return cursor, next
}

// wait grows with the sweeps that found nothing, and with the repositories that share the rate limit.
func (s *Sweeper) wait(idle, peers int, limit forge.RateLimit) time.Duration {
	longest, perPeer := 15, s.Interval*8/15 // at 30 s, 225 sweeps an hour: three requests each, and an App's token
	if s.OnlySource {
		longest, perPeer = 4, s.Interval/60 // nearly all are answered 304, which may be free
	}
	if limit.PollsPerMinute > 0 {
		perPeer = max(perPeer, time.Minute*sweepRequests*limitParts/time.Duration(limit.PollsPerMinute))
	}
	return max(s.Interval*time.Duration(min(1+idle/idleStep, longest)), perPeer*time.Duration(peers))
}

// read moves the cursor only once the events are stored.
func (s *Sweeper) read(ctx context.Context, client poller, repo store.Repo) (cursor store.Cursor, found bool, err error) {
	cursor = repo.Cursor
	cursor.CountsFrom, cursor.ReadAt = countsFrom(repo), time.Now()
	first := cursor.Pulls.IsZero()
	var pulls []forge.Pull
	if first {
		cursor.Pulls, cursor.Comments = repo.FirstContact.Add(-lookBack), repo.FirstContact
		pulls, err = client.OpenPulls(ctx)
		if err != nil {
			return repo.Cursor, false, err
		}
	}
	comments, err := client.CommentsSince(ctx, cursor.Comments.Add(-overlap))
	if err != nil {
		return repo.Cursor, false, err
	}
	updated, err := client.PullsUpdatedSince(ctx, cursor.Pulls.Add(-overlap))
	if err != nil {
		return repo.Cursor, false, err
	}
	var events []store.Event
	for _, pull := range append(pulls, updated...) {
		cursor.Pulls = latest(cursor.Pulls, pull.UpdatedAt)
		key := fmt.Sprintf("pull:%d:%x", pull.Number, sha256.Sum256(fmt.Appendf(nil, "%v", pull)))
		events = append(events, store.Event{Event: forge.Event{Repo: repo.Repo, Pull: &forge.PullChange{Pull: pull}}, Key: key})
	}
	for _, c := range comments {
		cursor.Comments = latest(cursor.Comments, c.CreatedAt)
		// Times are exact only to the second, so from here on ids tell old from new.
		if first && !c.CreatedAt.After(repo.FirstContact) {
			cursor.OldComment = max(cursor.OldComment, c.ID)
		}
	}
	comments = slices.DeleteFunc(comments, func(c forge.Comment) bool { return c.ID <= cursor.OldComment })
	asked, unread := sweepCommands(ctx, client, repo, &cursor, comments, updated)
	asked, found, err = s.storeHandOvers(ctx, repo.Repo, &cursor, asked)
	if err != nil {
		return repo.Cursor, false, err
	}
	events = append(events, asked...)
	if events != nil {
		added, err := s.Store.AddEvents(ctx, repo.Repo, events...)
		if err != nil {
			return repo.Cursor, false, err
		}
		found = found || added
	}
	if unread != nil { // what was found is not held up by that, and the rest is read again
		return repo.Cursor, found, unread
	}
	s.noteGap(ctx, repo, &cursor)
	return cursor, found, nil
}

// sweepCommands finds the commands in the comments, and in the reviews and hand-overs of what has changed. It may return some with an error.
func sweepCommands(ctx context.Context, client poller, repo store.Repo, cursor *store.Cursor, comments []forge.Comment, updated []forge.Pull) ([]store.Event, error) {
	self, err := client.Self(ctx)
	if err != nil {
		return nil, err
	}
	activity, err := sweepActivity(ctx, client, repo.Cursor, cursor, updated)
	// A slash command in a comment has counted in every release.
	events := commands(repo.Repo, "", comments...)
	others := append(slices.DeleteFunc(comments, func(c forge.Comment) bool { return hasCommand(c, "") }), activity...)
	return append(events, commands(repo.Repo, self.Login, withoutEarlier(others, cursor, repo.Cursor.CountsFrom.IsZero())...)...), err
}
