package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/agentharness/agent-harness/internal/run/job"
)

// pieceBytes bounds the memory that a blob takes, and how long one write of it keeps others waiting.
const pieceBytes = 512 << 10

// putBlob stores a stream in pieces, and returns its id. It expires unless a row comes to name it.
func (s *Store) putBlob(ctx context.Context, from io.Reader) (string, error) {
	id, finish, err := s.beginBlob(ctx, from)
	if err == nil {
		err = finish(s.db)
	}
	return id, err
}

// beginBlob leaves the last piece to finish, so that a small blob takes no commit of its own.
func (s *Store) beginBlob(ctx context.Context, from io.Reader) (id string, finish func(querier) error, err error) {
	id = rand.Text()
	for piece := 0; ; piece++ {
		data, err := io.ReadAll(io.LimitReader(from, pieceBytes))
		put := func(q querier) (err error) {
			if len(data) > 0 {
				err = exec(ctx, q, `INSERT INTO blobs (id, piece, stored_at, data) VALUES ($1, $2, $3, $4)`, id, piece, now(), data)
			}
			return err
		}
		if len(data) < pieceBytes || err != nil {
			return id, put, err
		}
		if err := put(s.db); err != nil {
			return id, nil, err
		}
	}
}

func (s *Store) copyBlob(ctx context.Context, id string, to io.Writer) error {
	for piece := 0; ; piece++ {
		data, err := collect(ctx, s.db, scalar[[]byte], `SELECT data FROM blobs WHERE id = $1 AND piece = $2`, id, piece)
		if len(data) == 0 || err != nil {
			return err
		}
		if _, err := to.Write(data[0]); err != nil {
			return err
		}
	}
}

// SaveBundle stores a running job's work.
func (s *Store) SaveBundle(ctx context.Context, t Ticket, bundle io.Reader) error {
	return s.attachBlob(ctx, t, bundle, func(tx *sql.Tx, id string) (replaced string, err error) {
		if err := tx.QueryRowContext(ctx, `SELECT bundle FROM jobs WHERE id = $1`, t.Job).Scan(&replaced); err != nil {
			return "", err
		}
		return replaced, exec(ctx, tx, `UPDATE jobs SET bundle = $2 WHERE id = $1`, t.Job, id)
	})
}

// SaveCheckpoint stores a running job's finished tasks, unless more of them are stored already.
// A runner that has got somewhere is not what ends the job, so another may follow it.
func (s *Store) SaveCheckpoint(ctx context.Context, t Ticket, checkpoint job.Checkpoint, bundle io.Reader) error {
	return s.attachBlob(ctx, t, bundle, func(tx *sql.Tx, id string) (replaced string, err error) {
		var stored *job.Checkpoint
		if err := tx.QueryRowContext(ctx, `SELECT checkpoint, checkpoint_bundle FROM jobs WHERE id = $1`, t.Job).Scan(decoded(&stored), &replaced); err != nil {
			return "", err
		}
		if stored != nil && len(stored.Tasks) >= len(checkpoint.Tasks) {
			return id, nil
		}
		return replaced, exec(ctx, tx, `UPDATE jobs SET checkpoint = $2, checkpoint_bundle = $3, attempts = 1 WHERE id = $1`, t.Job, encode(checkpoint), id)
	})
}

// CopyCheckpoint writes out the bundle of a running job's checkpoint.
func (s *Store) CopyCheckpoint(ctx context.Context, t Ticket, to io.Writer) error {
	return s.copyJobBlob(ctx, t, "checkpoint_bundle", to)
}

func (s *Store) copyJobBlob(ctx context.Context, t Ticket, column string, to io.Writer) error {
	ids, err := collect(ctx, s.db, scalar[string], `SELECT `+column+` FROM jobs WHERE `+heldJob, storable(t.Job), t.hash(), Running)
	if len(ids) == 0 {
		return cmp.Or(err, ErrLeaseLost)
	}
	return s.copyBlob(ctx, ids[0], to)
}

// attachBlob stores a stream, has a running job's row name it, and deletes the blob that is no
// longer named. It checks the lease again at the end, since that can be lost during a long upload.
func (s *Store) attachBlob(ctx context.Context, t Ticket, data io.Reader, attach func(tx *sql.Tx, id string) (unnamed string, err error)) error {
	if _, err := hold(ctx, s.db, t); err != nil {
		return err
	}
	id, finish, err := s.beginBlob(ctx, data)
	if err == nil {
		err = s.transact(ctx, func(tx *sql.Tx) error {
			if _, err := lockJob(ctx, tx, t); err != nil {
				return err
			}
			if err := finish(tx); err != nil {
				return err
			}
			unnamed, err := attach(tx, id)
			if err == nil {
				err = exec(ctx, tx, `DELETE FROM blobs WHERE id = $1`, unnamed)
			}
			return err
		})
	}
	if err != nil {
		cleanErr := exec(context.WithoutCancel(ctx), s.db, `DELETE FROM blobs WHERE id = $1 AND NOT `+namedByJob, id)
		return errors.Join(err, cleanErr)
	}
	return nil
}

const namedByJob = `EXISTS (SELECT 1 FROM jobs WHERE blobs.id IN (bundle, checkpoint_bundle, images))`

// CopyBundle writes out the work of a job that has some.
func (l *Lease) CopyBundle(ctx context.Context, j Job, to io.Writer) error {
	return l.store.copyBlob(ctx, j.bundle, to)
}

// HasBundle reports whether its runner has handed in any commits.
func (j Job) HasBundle() bool { return j.bundle != "" }

// putImages stores the bytes of a job's images as one blob, and notes their sizes in the job.
func (s *Store) putImages(ctx context.Context, j *job.Job) (blob string, err error) {
	if len(j.Images) == 0 {
		return "", nil
	}
	if len(j.Images) > job.MaxImages {
		return "", fmt.Errorf("a job has %d images, and may have %d", len(j.Images), job.MaxImages)
	}
	j.Images = slices.Clone(j.Images)
	var parts []io.Reader
	for i, image := range j.Images {
		if len(image.Data) == 0 || len(image.Data) > job.MaxImageBytes {
			return "", fmt.Errorf("the image %q is empty or over %d MiB", image.Name, job.MaxImageBytes>>20)
		}
		j.Images[i].Size = len(image.Data)
		parts = append(parts, bytes.NewReader(image.Data))
	}
	return s.putBlob(ctx, io.MultiReader(parts...))
}

// CopyImages writes out the bytes of a running job's images.
func (s *Store) CopyImages(ctx context.Context, t Ticket, to io.Writer) error {
	return s.copyJobBlob(ctx, t, "images", to)
}
