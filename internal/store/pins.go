package store

import (
	"context"
	"database/sql"
	"io"

	"github.com/agentharness/agent-harness/internal/repository"
)

// Pins reads the commits that are kept for a repository. It needs no lease.
type Pins struct {
	store *Store
	repo  int64
}

// Pins returns the pins of a repository.
func (s *Store) Pins(repo int64) Pins { return Pins{s, repo} }

// Pins returns the pins of its repository.
func (l *Lease) Pins() Pins { return l.store.Pins(l.Repo.Key) }

// List implements repository.PinSource.
func (p Pins) List(ctx context.Context) ([]repository.Pin, error) {
	return collect(ctx, p.store.db, func(pin *repository.Pin) []any {
		return []any{&pin.Ref, &pin.Layer, &pin.Commit, &pin.Pack, decoded(&pin.Bases)}
	}, `SELECT ref, layer, commit_id, pack, bases FROM pins WHERE repo_id = $1 ORDER BY ref, layer`, p.repo)
}

// CopyPack implements repository.PinSource.
func (p Pins) CopyPack(ctx context.Context, pack string, to io.Writer) error {
	return p.store.copyBlob(ctx, pack, to)
}

// SavePack implements repository.PinKeeper.
func (l *Lease) SavePack(ctx context.Context, pack io.Reader) (string, error) {
	return l.store.putBlob(ctx, pack)
}

// SavePins implements repository.PinKeeper.
func (l *Lease) SavePins(ctx context.Context, pins []repository.Pin) error {
	return l.write(ctx, func(tx *sql.Tx) error {
		for _, pin := range pins {
			err := exec(ctx, tx, `DELETE FROM pins WHERE repo_id = $1 AND ref = $2 AND layer >= $3`, l.Repo.Key, pin.Ref, pin.Layer)
			if err == nil && pin.Commit != "" {
				err = exec(ctx, tx, `INSERT INTO pins (repo_id, ref, layer, commit_id, pack, bases, pinned_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
					l.Repo.Key, pin.Ref, pin.Layer, pin.Commit, pin.Pack, encode(pin.Bases), now())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
