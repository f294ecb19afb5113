package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"time"

	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	// traceRetention is how long traces are kept, while all together are under maxTraceBytes.
	traceRetention = 30 * day
	maxTraceBytes  = 1 << 30
	// piecesAtOnce bounds what a download holds in memory, and how long it holds the database.
	piecesAtOnce = 64
)

// ErrGap means that a piece of a trace does not follow those that are stored.
var ErrGap = errors.New("a piece of the trace is missing")

// Trace is what one runner showed of one job.
type Trace struct {
	ID, Job, Runner string
	StartedAt       time.Time
}

// AddToTrace appends what is new in the pieces, up to each stream's limit.
func (s *Store) AddToTrace(ctx context.Context, t Ticket, pieces []job.Piece) error {
	id := t.hash() // another runner that takes the job begins another trace
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := lockJob(ctx, tx, t); err != nil {
			return err
		}
		err := exec(ctx, tx, `INSERT INTO traces (id, repo_id, run_id, job_id, runner, started_at)
			SELECT token_hash, repo_id, run_id, id, runner, CAST($2 AS BIGINT) FROM jobs WHERE id = $1 ON CONFLICT DO NOTHING`, t.Job, now())
		for _, piece := range pieces {
			if err == nil && piece.Stream.Limit() > 0 {
				err = appendPiece(ctx, tx, id, piece)
			}
		}
		return err
	})
}

func appendPiece(ctx context.Context, tx *sql.Tx, trace string, piece job.Piece) error {
	size, err := streamSize(ctx, tx, trace, piece.Stream)
	if err != nil || size == piece.Stream.Limit() {
		return err
	}
	if piece.Offset < 0 || piece.Offset > size {
		return ErrGap
	}
	end := min(piece.Offset+len(piece.Data), piece.Stream.Limit())
	if end <= size {
		return nil
	}
	err = exec(ctx, tx, `INSERT INTO trace_pieces (trace_id, stream, ends_at, data) VALUES ($1, $2, $3, $4)`,
		trace, piece.Stream, end, piece.Data[size-piece.Offset:end-piece.Offset])
	if err == nil {
		err = exec(ctx, tx, `UPDATE traces SET bytes = bytes + $2 WHERE id = $1`, trace, end-size)
	}
	return err
}

func streamSize(ctx context.Context, q querier, trace string, stream job.Stream) (int, error) {
	return first(collect(ctx, q, scalar[int], `SELECT ends_at FROM trace_pieces WHERE trace_id = $1 AND stream = $2 ORDER BY ends_at DESC LIMIT 1`, trace, stream))
}

// Traces lists a run's traces, oldest first.
func (s *Store) Traces(ctx context.Context, repo int64, runID string) ([]Trace, error) {
	return collect(ctx, s.db, func(t *Trace) []any { return []any{&t.ID, &t.Job, &t.Runner, moment{&t.StartedAt}} },
		`SELECT id, job_id, runner, started_at FROM traces WHERE repo_id = $1 AND run_id = $2 ORDER BY started_at, id`, repo, runID)
}

// StreamSize is how many bytes of a stream are stored.
func (s *Store) StreamSize(ctx context.Context, trace string, stream job.Stream) (int, error) {
	return streamSize(ctx, s.db, trace, stream)
}

// CopyStream writes a stream from an offset on. It does not hold the database while w is slow.
func (s *Store) CopyStream(ctx context.Context, w io.Writer, trace string, stream job.Stream, offset int) error {
	type piece struct {
		end  int
		data []byte
	}
	for {
		pieces, err := collect(ctx, s.db, func(p *piece) []any { return []any{&p.end, &p.data} },
			`SELECT ends_at, data FROM trace_pieces WHERE trace_id = $1 AND stream = $2 AND ends_at > $3 ORDER BY ends_at LIMIT $4`,
			trace, stream, offset, piecesAtOnce)
		for _, p := range pieces {
			if _, err := w.Write(p.data[len(p.data)-(p.end-offset):]); err != nil {
				return err
			}
			offset = p.end
		}
		if len(pieces) < piecesAtOnce {
			return err
		}
	}
}

// expireTraces keeps the newest traces that fit in a size, and any whose job is still running.
func (s *Store) expireTraces(ctx context.Context, at time.Time, size int64) error {
	old, err := collect(ctx, s.db, scalar[string], `SELECT id FROM (
			SELECT id, started_at, sum(bytes) OVER (ORDER BY started_at DESC, id) AS total FROM traces) AS summed
		WHERE (started_at < $1 OR total > $2) AND id NOT IN (SELECT token_hash FROM jobs WHERE state = $3)`,
		millis(at.Add(-traceRetention)), size, Running)
	for _, id := range old { // one at a time, so that webhooks get their turn
		if err := exec(ctx, s.db, `DELETE FROM traces WHERE id = $1`, id); err != nil {
			return err
		}
	}
	return err
}
