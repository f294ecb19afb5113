package store

import (
	"context"
	"time"
)

// Access is what a run's link opens without the sign-in. Once it is decided, it only ever narrows.
type Access string

// The kinds of access.
const (
	Undecided    Access = "undecided"
	OpensAll     Access = "all"
	OpensSummary Access = "summary"
	OpensNothing Access = "nothing"
)

// LinkEndsAt is when the link of a run that has ended expires, along with its log.
func (e RunEntry) LinkEndsAt() time.Time { return e.EndedAt.Add(traceRetention) }

// LinkAccess is the most that the link opens now.
func (e RunEntry) LinkAccess() Access {
	switch {
	case !e.EndedAt.IsZero() && time.Now().After(e.LinkEndsAt()):
		return OpensNothing
	case e.access == Undecided:
		return OpensSummary
	}
	return e.access
}

// AnyLinkUndecided reports whether a run has begun since the last DecideLinks.
func (l *Lease) AnyLinkUndecided(ctx context.Context) (bool, error) {
	return exists(ctx, l.store.db, `SELECT 1 FROM run_pages WHERE repo_id = $1 AND link_opens = $2`, l.Repo.Key, Undecided)
}

// decideWithin is how old a run may be, for its repository to be taken as private since its start.
const decideWithin = time.Hour

const narrowLinks = `UPDATE run_pages SET link_opens = $2 WHERE repo_id = $1 AND link_opens IN ($3, $4)`

// DecideLinks lets the links of new runs open all if the repository is private. If it is not, it is NarrowLinks.
func (l *Lease) DecideLinks(ctx context.Context, private bool) error {
	if private {
		return l.exec(ctx, `UPDATE run_pages SET link_opens = CASE WHEN created_at > $2 THEN $3 ELSE $4 END WHERE repo_id = $1 AND link_opens = $5`,
			millis(time.Now().Add(-decideWithin)), OpensAll, OpensSummary, Undecided)
	}
	return l.exec(ctx, narrowLinks, OpensSummary, Undecided, OpensAll)
}

// NarrowLinks is for a repository that was seen to be open to many. It holds for good, since they may have copied its links.
func (s *Store) NarrowLinks(ctx context.Context, repo int64) error {
	return exec(ctx, s.db, narrowLinks, repo, OpensSummary, Undecided, OpensAll)
}

// EndLink leaves a run's page to those who are signed in.
func (s *Store) EndLink(ctx context.Context, key string) error {
	return exec(ctx, s.db, `UPDATE run_pages SET link_opens = $2 WHERE page_key = $1`, storable(key), OpensNothing)
}
