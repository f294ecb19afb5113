package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// JobState is where a runner's job is in its life.
type JobState string

// The states of a job.
const (
	Queued   JobState = "queued"
	Running  JobState = "running"
	Finished JobState = "finished"
)

// maxAttempts gives a job one more runner, since the job itself may be what killed the first.
const maxAttempts = 2

// Ticket names a job and proves the right to it.
type Ticket struct{ Job, Token string }

func (t Ticket) hash() string {
	sum := sha256.Sum256([]byte(t.Token))
	return hex.EncodeToString(sum[:])
}

// Claim waits for a job that a runner can take, and returns nil if none came in
// time. Repositories take turns, and each one's jobs go oldest first. If ctx ends meanwhile, the runner is noted as gone.
func (s *Store) Claim(ctx context.Context, claim job.Claim, builtIn bool, giveUp <-chan struct{}) (*job.Lease, error) {
	if claim.Capabilities.NoSandbox != nil {
		return nil, nil
	}
	lease, err := s.awaitJob(ctx, claim, builtIn, giveUp)
	if lease == nil && ctx.Err() != nil {
		return nil, s.noteRunnerLeft(ctx, claim, builtIn)
	}
	return lease, err
}

func (s *Store) awaitJob(ctx context.Context, claim job.Claim, builtIn bool, giveUp <-chan struct{}) (*job.Lease, error) {
	for {
		queued := s.jobQueued.wait()
		if lease, err := s.claim(ctx, claim, builtIn); lease != nil || err != nil {
			return lease, err
		}
		select {
		case <-queued:
		case <-giveUp:
			return nil, nil
		}
	}
}

func (s *Store) claim(ctx context.Context, claim job.Claim, builtIn bool) (*job.Lease, error) {
	type waiting struct {
		id     string
		labels []string
		repo   int64
	}
	queue, err := collect(ctx, s.db, func(w *waiting) []any { return []any{&w.id, decoded(&w.labels), &w.repo} },
		`SELECT jobs.id, labels, repo_id FROM jobs JOIN repos ON repos.id = repo_id WHERE state = $1 AND NOT may_be_behind
		ORDER BY (SELECT count(*) FROM jobs taken WHERE taken.state = $2 AND taken.repo_id = jobs.repo_id), served_at, seq`, Queued, Running)
	for _, w := range queue {
		if !offers(claim.Labels, w.labels) {
			continue
		}
		lease := &job.Lease{Token: rand.Text()}
		var lost int64
		err := s.transact(ctx, func(tx *sql.Tx) error {
			if err := exec(ctx, tx, `UPDATE repos SET served_at = $2 WHERE id = $1`, w.repo, now()); err != nil {
				return err
			}
			return tx.QueryRowContext(ctx, `UPDATE jobs SET state = $3, attempts = attempts + 1, runner = $4, built_in = $5, server = $6, token_hash = $7,
				lease_until = $8, progress = '{}', lost_tokens = lost_tokens + tokens, tokens = 0, bundle = '' WHERE id = $1 AND state = $2 RETURNING payload, lost_tokens, checkpoint, steers`,
				w.id, Queued, Running, runnerName(claim), builtIn, s.server, Ticket{Token: lease.Token}.hash(), millis(time.Now().Add(job.LeaseTime))).
				Scan(decoded(&lease.Job), &lost, decoded(&lease.Job.Resume), decoded(&lease.Job.Steers))
		})
		if limits := &lease.Job.Limits; limits.Tokens > 0 {
			limits.Tokens = max(1, limits.Tokens-lost)
		}
		if !errors.Is(err, sql.ErrNoRows) {
			return lease, err
		}
	}
	return nil, err
}

type held struct {
	repo, tokens int64
	stopCause    job.Cause
}

const heldJob = `id = $1 AND token_hash = $2 AND state = $3`

func hold(ctx context.Context, q querier, t Ticket) (held, error) {
	return readHeld(ctx, q, t, `SELECT repo_id, tokens, stop_cause FROM jobs WHERE `+heldJob)
}

// lockJob is hold, and keeps all others from the job until the transaction ends.
func lockJob(ctx context.Context, tx *sql.Tx, t Ticket) (held, error) {
	return readHeld(ctx, tx, t, `UPDATE jobs SET tokens = tokens WHERE `+heldJob+` RETURNING repo_id, tokens, stop_cause`)
}

func readHeld(ctx context.Context, q querier, t Ticket, query string) (held, error) {
	h, err := first(collect(ctx, q, func(h *held) []any { return []any{&h.repo, &h.tokens, &h.stopCause} }, query, storable(t.Job), t.hash(), Running))
	return h, stillHeld(h.repo != 0, err)
}

// Source is what a job's runner fetches.
type Source struct {
	Repo  Repo   `json:"-"`
	Ref   string `json:"ref"`
	Start string `json:"start"`
	// A job with either of these changes nothing.
	ReadOnly  bool `json:"readOnly"`
	CheckOnly bool `json:"checkOnly"`
}

// JobSource returns the source of a running job, or ErrLeaseLost.
func (s *Store) JobSource(ctx context.Context, t Ticket) (source Source, err error) {
	var key int64
	err = s.db.QueryRowContext(ctx, `SELECT repo_id, payload FROM jobs WHERE `+heldJob, storable(t.Job), t.hash(), Running).Scan(&key, decoded(&source))
	if errors.Is(err, sql.ErrNoRows) {
		return source, ErrLeaseLost
	} else if err == nil {
		source.Repo, err = s.repo(ctx, key)
	}
	return source, err
}

// JobAskers returns the people who asked for a job's run, retried it or steered it.
func (s *Store) JobAskers(ctx context.Context, id string) ([]forge.User, error) {
	var r run.Run
	err := s.db.QueryRowContext(ctx, `SELECT runs.record FROM jobs JOIN runs ON runs.repo_id = jobs.repo_id AND runs.id = jobs.run_id WHERE jobs.id = $1`,
		storable(id)).Scan(decoded(&r))
	return r.Request.People(), err
}

// Heartbeat renews a job's lease. It orders a stop if a person asked for one,
// or if the day's tokens have reached a cap that is not zero.
func (s *Store) Heartbeat(ctx context.Context, t Ticket, progress job.Progress, dailyCap int64) (orders job.Orders, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		h, err := lockJob(ctx, tx, t)
		if err != nil {
			return err
		}
		if err := spend(ctx, tx, progress.Usage.Tokens-h.tokens); err != nil {
			return err
		}
		spent, err := tokensToday(ctx, tx)
		if err != nil {
			return err
		}
		if h.stopCause == "" && dailyCap > 0 && spent >= dailyCap {
			h.stopCause = run.DailyCap
		}
		orders.Cancel = h.stopCause != ""
		return tx.QueryRowContext(ctx, `UPDATE jobs SET lease_until = $2, progress = $3, tokens = $4, stop_cause = $5 WHERE id = $1 RETURNING steers`,
			t.Job, millis(time.Now().Add(job.LeaseTime)), encode(progress), max(h.tokens, progress.Usage.Tokens), h.stopCause).Scan(decoded(&orders.Steers))
	})
	return orders, err
}

// Finish stores a job's result, and wakes its repository.
func (s *Store) Finish(ctx context.Context, t Ticket, result job.Result) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		repos, err := collect(ctx, tx, scalar[int64], `SELECT repo_id FROM jobs WHERE id = $1 AND token_hash = $2`, storable(t.Job), t.hash())
		if len(repos) == 0 {
			return cmp.Or(err, ErrLeaseLost)
		}
		if err := s.wake(ctx, tx, atOnce, repos[0]); err != nil {
			return err
		}
		if repeated, err := exists(ctx, tx, `SELECT 1 FROM jobs WHERE `+heldJob, t.Job, t.hash(), Finished); repeated || err != nil {
			return err
		}
		h, err := lockJob(ctx, tx, t)
		if err != nil {
			return err
		}
		if err := exec(ctx, tx, `UPDATE jobs SET state = $2, result = $3 WHERE id = $1`, t.Job, Finished, encode(result)); err != nil {
			return err
		}
		if result.Confidential {
			if err := exec(ctx, tx, `DELETE FROM traces WHERE repo_id = $1 AND job_id = $2`, h.repo, t.Job); err != nil {
				return err
			}
		}
		return spend(ctx, tx, result.Usage.Tokens-h.tokens)
	})
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

func spend(ctx context.Context, tx *sql.Tx, tokens int64) error {
	if tokens <= 0 {
		return nil
	}
	return exec(ctx, tx, `INSERT INTO tokens (day, spent) VALUES ($1, $2) ON CONFLICT (day) DO UPDATE SET spent = tokens.spent + $2`, today(), tokens)
}

func tokensToday(ctx context.Context, q querier) (int64, error) {
	return first(collect(ctx, q, scalar[int64], `SELECT spent FROM tokens WHERE day = $1`, today()))
}
