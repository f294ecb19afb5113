package store

import (
	"context"
	"database/sql"
	"sync"

	"github.com/agentharness/agent-harness/internal/run/job"
)

// ExpireJobs takes jobs from the runners that abandoned them, and perhaps from those that have fallen silent, and wakes their repositories.
func (s *Store) ExpireJobs(ctx context.Context, silentToo bool) error {
	const expired = `state = $1 AND (token_hash = '' OR lease_until < $2)` // no token opens an abandoned job
	var before int64
	if silentToo {
		before = now()
	}
	repos, err := collect(ctx, s.db, scalar[int64], `SELECT DISTINCT repo_id FROM jobs WHERE `+expired, Running, before)
	lost := job.Result{Stop: &job.Stop{Cause: job.RunnerFailed, Detail: "two runners in a row stopped answering while they had this job"}}
	for _, repo := range repos {
		err := s.transact(ctx, func(tx *sql.Tx) error {
			if err := s.wake(ctx, tx, atOnce, repo); err != nil {
				return err
			}
			return exec(ctx, tx, `UPDATE jobs SET token_hash = '', result = $3, queued_at = $8,
				state = CASE WHEN attempts < $4 AND stop_cause = '' THEN $5 ELSE $6 END WHERE `+expired+` AND repo_id = $7`,
				Running, before, encode(lost), maxAttempts, Queued, Finished, repo, now())
		})
		if err != nil {
			return err
		}
	}
	return err
}

// AbandonJobs gives up the jobs of this server's built-in runner, which end with it through no fault of their own.
func (s *Store) AbandonJobs(ctx context.Context) error {
	return exec(ctx, s.db, `UPDATE jobs SET attempts = attempts - 1, token_hash = ''
		WHERE state = $1 AND built_in AND server = $2 AND token_hash <> ''`, Running, s.server)
}

// queuedJobs differs whenever a job has joined the queue, or come back to it.
type queuedJobs struct{ count, sum int64 }

// AnnounceJobs wakes the runners that wait here, for jobs that were queued on any server. It is for one caller at a time.
func (s *Store) AnnounceJobs(ctx context.Context) error {
	before := s.announced
	err := s.db.QueryRowContext(ctx, `SELECT count(*), coalesce(sum(seq + queued_at), 0) FROM jobs JOIN repos ON repos.id = repo_id
		WHERE state = $1 AND NOT may_be_behind`, Queued).Scan(&s.announced.count, &s.announced.sum)
	if s.announced.count > 0 && s.announced != before {
		s.jobQueued.broadcast()
	}
	return err
}

// signal wakes all who wait on it.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) broadcast() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
