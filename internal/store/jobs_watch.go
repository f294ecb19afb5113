package store

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/run/job"
)

// expireJobs takes jobs from the runners that have fallen silent. One that could
// not be heard before steadySince gets time to come back.
func (s *Store) expireJobs(ctx context.Context, steadySince time.Time) error {
	const expired = `state = $1 AND lease_until < $2`
	before := now()
	if time.Since(steadySince) < runnersReturn {
		before = 1 // only those that were abandoned
	}
	repos, err := collect(ctx, s.db, scalar[int64], `SELECT DISTINCT repo_id FROM jobs WHERE `+expired, Running, before)
	lost := job.Result{Stop: &job.Stop{Cause: job.RunnerFailed, Detail: "two runners in a row stopped answering while they had this job"}}
	for _, repo := range repos {
		err := s.transact(ctx, func(tx *sql.Tx) error {
			if err := s.wake(ctx, tx, repo); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx, `UPDATE jobs SET token_hash = '', result = $3, queued_at = $8,
				state = CASE WHEN attempts < $4 AND stop_cause = '' THEN $5 ELSE $6 END WHERE `+expired+` AND repo_id = $7`,
				Running, before, encode(lost), maxAttempts, Queued, Finished, repo, now())
			return err
		})
		if err != nil {
			return err
		}
	}
	return err
}

// abandonJobs gives up those of this server's built-in runner, which end with it through no fault of their own.
func (s *Store) abandonJobs(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `UPDATE jobs SET lease_until = 0, attempts = attempts - 1, token_hash = ''
		WHERE state = $1 AND built_in AND server = $2 AND token_hash <> ''`, Running, s.server)
	return err
}

// queueState differs whenever a job has joined the queue, or come back to it.
type queueState struct{ jobs, sum int64 }

// announceJobs wakes the runners that wait here, for jobs that were queued on any server.
func (s *Store) announceJobs(ctx context.Context, last *queueState) error {
	before := *last
	err := s.db.QueryRowContext(ctx, `SELECT count(*), coalesce(sum(seq + jobs.lease_until), 0) FROM jobs JOIN repos ON repos.id = repo_id
		WHERE state = $1 AND NOT may_be_behind`, Queued).Scan(&last.jobs, &last.sum)
	if last.jobs > 0 && *last != before {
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
