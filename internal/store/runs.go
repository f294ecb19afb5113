package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// openSeqs includes the runs that only wait for a merge, and which do not keep the store from being idle.
const openSeqs = `SELECT seq FROM runs WHERE repo_id = $1 AND NOT idle UNION SELECT seq FROM runs WHERE repo_id = $1 AND follows_pulls`

// OpenRuns lists the runs that are active or whose end is not yet reported, oldest first.
func (l *Lease) OpenRuns(ctx context.Context) ([]*run.Run, error) {
	runs, err := collect(ctx, l.store.db, record[*run.Run], `SELECT record FROM runs WHERE seq IN (`+openSeqs+`) ORDER BY seq`, l.Repo.Key)
	return slices.DeleteFunc(runs, func(r *run.Run) bool { return r.Reported }), err
}

// RunsFollowingPulls lists those that wait for a merge, or keep a draft or a note up to date, oldest first.
func (l *Lease) RunsFollowingPulls(ctx context.Context) ([]*run.Run, error) {
	return collect(ctx, l.store.db, record[*run.Run], `SELECT record FROM runs WHERE repo_id = $1 AND follows_pulls ORDER BY seq`, l.Repo.Key)
}

// AnyJobFinished and AnyRunLacksJob spare a pass the reading of records, which grow with their runs.
func (l *Lease) AnyJobFinished(ctx context.Context) (bool, error) {
	return exists(ctx, l.store.db, `SELECT 1 FROM jobs WHERE repo_id = $1 AND state = $2`, l.Repo.Key, Finished)
}

// AnyRunLacksJob reports whether an open run may have no job.
func (l *Lease) AnyRunLacksJob(ctx context.Context) (bool, error) {
	return exists(ctx, l.store.db, `SELECT 1 FROM runs WHERE seq IN (`+openSeqs+`)
		AND id NOT IN (SELECT run_id FROM jobs WHERE repo_id = $1)`, l.Repo.Key)
}

// BlockedRunsOf lists the runs of a conversation that ended blocked.
func (l *Lease) BlockedRunsOf(ctx context.Context, in forge.Conversation) ([]*run.Run, error) {
	return collect(ctx, l.store.db, record[*run.Run], `SELECT record FROM runs JOIN run_pages ON run_pages.repo_id = runs.repo_id AND run_pages.run_id = runs.id
		WHERE runs.repo_id = $1 AND pull = $2 AND issue = $3 AND run_pages.state = $4 ORDER BY runs.seq`, l.Repo.Key, in.Pull, in.Issue, run.Blocked)
}

// RunsOf lists the runs that were asked for on a pull request or an issue, oldest first.
func (l *Lease) RunsOf(ctx context.Context, in forge.Conversation) ([]*run.Run, error) {
	return collect(ctx, l.store.db, record[*run.Run], `SELECT record FROM runs WHERE repo_id = $1 AND pull = $2 AND issue = $3 ORDER BY seq`, l.Repo.Key, in.Pull, in.Issue)
}

// RunsSince lists the repository's runs that are active or have ended since a time, oldest first.
func (l *Lease) RunsSince(ctx context.Context, since time.Time) ([]*run.Run, error) {
	return collect(ctx, l.store.db, record[*run.Run], `SELECT record FROM runs WHERE repo_id = $1 AND id IN (
		SELECT run_id FROM run_pages WHERE repo_id = $1 AND (state = $2 OR ended_at >= $3)) ORDER BY seq`, l.Repo.Key, run.Active, millis(since))
}

// SaveRun stores a run.
func (l *Lease) SaveRun(ctx context.Context, r *run.Run) error {
	return l.write(ctx, func(tx *sql.Tx) error { return l.saveRun(ctx, tx, r) })
}

// saveRun also removes the job that the run has finished with.
func (l *Lease) saveRun(ctx context.Context, tx *sql.Tx, r *run.Run) error {
	if err := l.indexRun(ctx, tx, r); err != nil {
		return err
	}
	err := exec(ctx, tx, `INSERT INTO runs (repo_id, id, pull, issue, idle, follows_pulls, record, kept_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (repo_id, id) DO UPDATE SET idle = $5, follows_pulls = $6, record = $7, kept_at = $8`,
		l.Repo.Key, r.ID, r.Conversation().Pull, r.Conversation().Issue, r.Reported || r.WaitsForLayers(), r.WaitsForLayers() || r.HoldsDraft() || r.NotesChangedTests(), encode(r), keptAt(r))
	if err != nil {
		return err
	}
	if err := l.passSteers(ctx, tx, r); err != nil {
		return err
	}
	blobs, err := collect(ctx, tx, func(ids *[3]string) []any { return []any{&ids[0], &ids[1], &ids[2]} },
		`DELETE FROM jobs WHERE repo_id = $1 AND run_id = $2 AND id <> $3 RETURNING bundle, checkpoint_bundle, images`, l.Repo.Key, r.ID, r.Job)
	for _, ids := range blobs {
		if err := exec(ctx, tx, `DELETE FROM blobs WHERE id IN ($1, $2, $3)`, ids[0], ids[1], ids[2]); err != nil {
			return err
		}
	}
	return err
}

// passSteers copies a run's steers to its job, where claims and heartbeats find them. A job that has a private submodule
// gets no more of them once someone new has steered. It is then handed back, and the next job asks for the submodule anew.
func (l *Lease) passSteers(ctx context.Context, tx *sql.Tx, r *run.Run) error {
	if r.Job == "" || r.Steering.Steers == nil {
		return nil
	}
	return exec(ctx, tx, `UPDATE jobs SET steers = $3 WHERE repo_id = $1 AND id = $2 AND (cleared_askers = 0 OR cleared_askers >= $4)`,
		l.Repo.Key, r.Job, encode(r.Steering.Texts()), len(r.Request.People()))
}

// ClearAskers notes that a job gets a private submodule, which the first so many of JobAskers may read.
// It reports false if there are more by now, whose steers the job may have had already.
func (s *Store) ClearAskers(ctx context.Context, id string, count int) (all bool, err error) {
	err = exec(ctx, s.db, `UPDATE jobs SET cleared_askers = $2 WHERE id = $1 AND (cleared_askers = 0 OR cleared_askers > $2)`, storable(id), count)
	if err != nil {
		return false, err
	}
	askers, err := s.JobAskers(ctx, id)
	return len(askers) == count, err
}

// QueueJob makes j the run's job, for a runner that has all the labels.
func (l *Lease) QueueJob(ctx context.Context, r *run.Run, j job.Job, labels []string) error {
	j.FullName = string(l.Repo.Forge) + ":" + l.Repo.Name
	images, err := l.store.putImages(ctx, &j)
	if err != nil {
		return err
	}
	r.Job = j.ID
	return l.enqueue(ctx, r, `INSERT INTO jobs (id, repo_id, run_id, state, labels, payload, queued_at, images) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		j.ID, l.Repo.Key, r.ID, Queued, encode(labels), encode(j), now(), images)
}

// HandBack replaces a run's finished job with one that goes on from its result. That keeps its labels, its images and its place in the queue.
func (l *Lease) HandBack(ctx context.Context, r *run.Run, finished Job) error {
	next, checkpoint := finished.After(finished.Result)
	r.Job = next.ID
	return l.enqueue(ctx, r, `UPDATE jobs SET id = $3, state = $4, payload = $5, checkpoint = $6, checkpoint_bundle = $7, queued_at = $8,
		attempts = 0, runner = '', token_hash = '', stop_cause = '', progress = '{}', result = '{}', bundle = '', tokens = 0, lost_tokens = 0, cleared_askers = 0
		WHERE repo_id = $1 AND id = $2`, l.Repo.Key, finished.ID, next.ID, Queued, encode(next), encode(checkpoint), finished.bundle, now())
}

// enqueue stores a run with the statement that queues its job, and wakes the runners that wait here.
func (l *Lease) enqueue(ctx context.Context, r *run.Run, statement string, args ...any) error {
	err := l.write(ctx, func(tx *sql.Tx) error {
		if err := exec(ctx, tx, statement, args...); err != nil {
			return err
		}
		return l.saveRun(ctx, tx, r)
	})
	l.store.jobQueued.broadcast()
	return err
}

// Job is a job as its run sees it.
type Job struct {
	job.Job
	State  JobState
	Labels []string
	// Ahead counts the queued jobs that are older.
	Ahead    int
	Progress job.Progress
	Result   job.Result
	// StopCause says why it was told to stop, if it was.
	StopCause job.Cause

	bundle string
}

// Job reads a job of this repository. Its tokens include those of runners that fell
// silent, and if it has ended with no work handed in, its checkpoint is that work.
func (l *Lease) Job(ctx context.Context, id string) (j Job, err error) {
	var tokens, lost int64
	var checkpoint *job.Checkpoint
	var checkpointBundle string
	err = l.store.db.QueryRowContext(ctx, `SELECT payload, state, labels, progress, result, stop_cause, bundle, tokens, lost_tokens, checkpoint, checkpoint_bundle,
			(SELECT count(*) FROM jobs older WHERE older.state = $3 AND older.seq < jobs.seq)
		FROM jobs WHERE repo_id = $1 AND id = $2`, l.Repo.Key, id, Queued).
		Scan(decoded(&j.Job), &j.State, decoded(&j.Labels), decoded(&j.Progress), decoded(&j.Result), &j.StopCause, &j.bundle, &tokens, &lost,
			decoded(&checkpoint), &checkpointBundle, &j.Ahead)
	if checkpoint != nil && j.State == Finished && j.Result.Head == "" {
		checkpoint.Restore(&j.Result)
		j.Result.Stop = cmp.Or(j.Result.Stop, &job.Stop{Cause: job.RunnerFailed})
	}
	if checkpoint != nil && j.Result.Head == checkpoint.Head {
		j.bundle = checkpointBundle
	}
	if checkpoint != nil && j.Progress.Tasks == nil {
		j.Progress.Tasks = checkpoint.Tasks
	}
	if j.Result.Usage.Tokens == 0 {
		j.Result.Usage = job.Usage{Tokens: tokens, Dollars: j.Progress.Usage.Dollars}
	}
	j.Result.Usage.Tokens += lost
	j.Progress.Usage.Tokens += lost
	return j, err
}

// StopJob tells a job's runner to stop. A job that has none is finished at once.
func (l *Lease) StopJob(ctx context.Context, id string, cause job.Cause) error {
	return l.exec(ctx, `UPDATE jobs SET stop_cause = $3, state = CASE WHEN state = $4 THEN $5 ELSE state END WHERE repo_id = $1 AND id = $2`,
		id, cause, Queued, Finished)
}

// TokensToday is what all runs have spent since midnight UTC.
func (l *Lease) TokensToday(ctx context.Context) (int64, error) { return tokensToday(ctx, l.store.db) }
