package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
	"golang.org/x/sync/errgroup"
)

// announceLag is how much older than the first contact a review or a hand-over may be, since its delivery can be that contact.
const announceLag = 10 * time.Second

// ActivityReader reads the reviews and hand-overs of one conversation, which no forge lists for a whole repository.
type ActivityReader interface {
	Self(ctx context.Context) (forge.User, error)
	ReviewComments(ctx context.Context, number int) ([]forge.Comment, error)
	HandOvers(ctx context.Context, number int) ([]forge.Comment, error)
}

// activityIn takes a conversation that is gone for one with no activity.
func activityIn(ctx context.Context, client ActivityReader, in forge.Conversation) ([]forge.Comment, error) {
	list := client.ReviewComments
	if in.IsIssue() {
		list = client.HandOvers
	}
	found, err := list(ctx, in.Number())
	if errors.Is(err, forge.ErrNotFound) {
		return nil, nil
	}
	return found, err
}

// countsFrom is since when mentions, reviews and hand-overs count. That is now for a repository
// that only an earlier release has swept: what that ignored is no order today.
func countsFrom(repo store.Repo) time.Time {
	switch {
	case !repo.Cursor.CountsFrom.IsZero():
		return repo.Cursor.CountsFrom
	case repo.Cursor.Pulls.IsZero():
		return repo.FirstContact
	}
	return time.Now()
}

// StoreActivity stores the commands in pull requests' reviews, and issues' hand-overs. Those that are known count once.
func StoreActivity(ctx context.Context, lease *store.Lease, client ActivityReader, places ...forge.Conversation) error {
	self, err := client.Self(ctx)
	if err != nil {
		return err
	}
	lists := make([][]forge.Comment, len(places))
	reads, reading := errgroup.WithContext(ctx)
	reads.SetLimit(forge.ParallelReads)
	for i, in := range places {
		reads.Go(func() (err error) {
			lists[i], err = activityIn(reading, client, in)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	from := countsFrom(lease.Repo).Add(-announceLag)
	found := slices.DeleteFunc(slices.Concat(lists...), func(c forge.Comment) bool { return c.CreatedAt.Before(from) })
	return lease.AddEvents(ctx, commands(lease.Repo.Repo, self.Login, found...)...)
}

// sweepActivity reads the pull requests and issues that may have changed since the last sweep. It notes in cursor how far it got.
// One that fails does not hide the others.
func sweepActivity(ctx context.Context, client poller, last store.Cursor, cursor *store.Cursor, pulls []forge.Pull) (found []forge.Comment, err error) {
	reached := latest(last.Pulls, last.Comments, last.Issues)
	issues, err := client.IssuesUpdatedSince(ctx, latest(reached, cursor.CountsFrom).Add(-overlap))
	if errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrDenied) { // issues may be switched off
		err = nil
	}
	// A list shows its newest for good. That is read again for a while, as GitLab moves its time only once a minute.
	changed := func(at time.Time) bool {
		return at.After(cursor.CountsFrom.Add(-overlap)) && (at.After(reached) || at.After(last.ReadAt.Add(-2*overlap)))
	}
	var places []forge.Conversation
	for _, pull := range pulls {
		if changed(pull.UpdatedAt) {
			places = append(places, pull.Conversation())
		}
	}
	for _, issue := range issues {
		cursor.Issues = latest(cursor.Issues, issue.UpdatedAt)
		if issue.HandedOver && changed(issue.UpdatedAt) {
			places = append(places, forge.Conversation{Issue: issue.Number})
		}
	}
	for _, in := range places {
		said, readErr := activityIn(ctx, client, in)
		found, err = append(found, said...), cmp.Or(err, readErr)
	}
	return found, err
}

// withoutEarlier leaves out what is from before cursor.CountsFrom. The first sweep notes those of that very second.
func withoutEarlier(comments []forge.Comment, cursor *store.Cursor, first bool) []forge.Comment {
	return slices.DeleteFunc(comments, func(c forge.Comment) bool {
		if c.CreatedAt.Before(cursor.CountsFrom.Truncate(time.Second)) {
			return true
		}
		if first && !c.CreatedAt.After(cursor.CountsFrom) {
			cursor.Excluded = append(cursor.Excluded, c.Ref())
		}
		return slices.Contains(cursor.Excluded, c.Ref())
	})
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
