package store

import (
	"context"
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Repo is a repository that the bot knows.
type Repo struct {
	forge.Repo
	// Key is its number in this database.
	Key          int64
	FirstContact time.Time
	// ActiveAt is when it last had an event.
	ActiveAt time.Time
	// Failures counts the passes that have failed since one last succeeded.
	Failures int
	// SyncAt is when its waiting progress is to be pushed, or zero.
	SyncAt time.Time
	Cursor Cursor
	// MayBeBehind is set from a server's start until a pass has CaughtUp.
	MayBeBehind bool
}

// CacheName names what is kept of it outside the database. Unlike Key, it never passes to another repository.
func (r Repo) CacheName() string {
	return fmt.Sprintf("%s-%d-%d", r.Forge, r.ID, r.FirstContact.UnixMilli())
}

// Cursor is how far the sweep has read a repository.
type Cursor struct {
	Pulls    time.Time `json:"pulls,omitzero"`
	Comments time.Time `json:"comments,omitzero"`
	// OldComment is the id of the last comment from before the first contact.
	OldComment int64     `json:"oldComment,omitempty"`
	Issues     time.Time `json:"issues,omitzero"`
	// CountsFrom is since when mentions, reviews and hand-overs count: the first contact, or the upgrade that brought them.
	CountsFrom time.Time `json:"heardFrom,omitzero"`
	// Excluded has the Ref of each comment from just before that, which times of whole seconds cannot tell from later ones.
	Excluded []string `json:"unheard,omitempty"`
	// HandedOver is the time of the last hand-over that a sweep has seen.
	HandedOver time.Time `json:"handedOver,omitzero"`
	// Gap is what its webhook is known to lack, or seems to.
	Gap forge.EventGap `json:"gap,omitzero"`
	// ReadAt is when the last whole sweep began.
	ReadAt time.Time `json:"readAt,omitzero"`
	// Idle counts the sweeps since one last found anything.
	Idle int `json:"idle,omitempty"`
	// Fault is why the last sweep failed, if it did.
	Fault string `json:"fault,omitempty"`
	// MissingSince is when the forge first said that the repository is not there, unless it has since shown it or refused the credentials.
	MissingSince time.Time `json:"missingSince,omitzero"`
}

const repoColumns = `id, forge, forge_id, name, installation, first_contact, active_at, failures, sync_at, sweep_cursor, may_be_behind`

func (r *Repo) fields() []any {
	return []any{&r.Key, &r.Forge, &r.ID, &r.Name, &r.Installation, moment{&r.FirstContact}, moment{&r.ActiveAt}, &r.Failures, moment{&r.SyncAt}, decoded(&r.Cursor), &r.MayBeBehind}
}

func (s *Store) repo(ctx context.Context, key int64) (r Repo, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT `+repoColumns+` FROM repos WHERE id = $1`, key).Scan(r.fields()...)
	if err != nil {
		return r, fmt.Errorf("read repository %d: %w", key, err)
	}
	return r, nil
}

// ReposOn lists the repositories of a forge that the bot knows.
func (s *Store) ReposOn(ctx context.Context, kind forge.Kind) ([]forge.Repo, error) {
	return collect(ctx, s.db, func(r *forge.Repo) []any { return []any{&r.Forge, &r.ID, &r.Name, &r.Installation} },
		`SELECT forge, forge_id, name, installation FROM repos WHERE forge = $1`, kind)
}
