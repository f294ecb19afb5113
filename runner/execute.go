package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/agentprofile"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/job"
	"github.com/agentharness/agent-harness/runner/step"
)

// savingTime bounds the commit and the bundle of work that was stopped.
const savingTime = 5 * time.Minute

// errAbandoned is the cause of a context's end when nobody will take the result.
var errAbandoned = errors.New("the job was abandoned")

// An execution is one job in progress.
type execution struct {
	runner *Runner
	job    job.Job
	*site
	watcher *watcher

	secrets    secrets
	transcript *transcript
	trace      *trace
	onProgress func(job.Progress)
	activity   string
	result     job.Result

	leftovers leftovers
	// strays are the paths that are known to be in the worktree and in no commit.
	strays map[string]bool
	// unnoted is set from a commit until the strays have been looked at.
	unnoted bool
	// draft is the commit that the agent's present changes belong to, if any.
	draft *draft
	// failures has a fingerprint of each failed check and rejection so far.
	failures map[string]bool
	// failing is the command that failed when the checks last ran.
	failing string
}

// Execute does a job, whose commits it fetches from remote. Unless the result's
// Head is empty or the job's Base, it writes the work to the file bundle.
//
// When ctx ends, the job stops as cancelled and its work is still bundled.
// progress may be nil; it is called from one goroutine at a time, and must not block.
func (r *Runner) Execute(ctx context.Context, j job.Job, remote git.Remote, bundle string, progress func(job.Progress)) job.Result {
	return r.execute(ctx, j, remote, bundle, progress, r.secretsWith(), nil)
}

func (r *Runner) execute(ctx context.Context, j job.Job, remote git.Remote, bundle string, progress func(job.Progress), hide secrets, shown *trace) job.Result {
	j.Agent = cmp.Or(agentprofile.Name(j.Agent), agentprofile.Claude)
	j.Author.Name = cmp.Or(j.Author.Name, "harness")
	e := &execution{
		runner: r, job: j, secrets: hide.with(remote.Password), onProgress: progress, trace: shown,
		failures: map[string]bool{}, strays: map[string]bool{},
	}
	if limit := j.Limits.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, step.ErrTimeLimit)
		defer cancel()
	}
	err := e.open(ctx, remote)
	if err != nil {
		e.result.Stop = e.explain(ctx, err)
	} else {
		e.run(ctx, bundle)
	}
	if e.transcript != nil {
		if stop := e.result.Stop; stop != nil {
			e.transcript.add(fmt.Sprintf("\n== Stopped: %s\n%s\n", stop.Cause, stop.Detail))
		}
		e.transcript.close()
	}
	e.trace.add(job.Step{Kind: job.JobEnded, Failed: e.result.Stop != nil})
	return e.result
}

func (e *execution) open(ctx context.Context, remote git.Remote) (err error) {
	j, storage := e.job, e.runner.storage
	if !filepath.IsLocal(j.Repo) || j.Repo == "." || strings.Contains(j.Repo, "/") {
		return fmt.Errorf("the job's repository %q is not a folder's name", j.Repo)
	}
	if !git.IsID(j.Base) || !git.IsID(j.Start) {
		return fmt.Errorf("the job's base %q and start %q must be commit ids", j.Base, j.Start)
	}
	if e.transcript, err = storage.newTranscript(j.ID, e.secrets, e.trace); err != nil {
		return err
	}
	e.announce("Checking out " + j.Branch)
	if e.site, err = e.runner.openSite(ctx, j, remote); err != nil && storage.mendMirror(ctx, j.Repo, err) {
		e.site, err = e.runner.openSite(ctx, j, remote)
	}
	return err
}

func (e *execution) run(ctx context.Context, bundle string) {
	e.result.Worktree = job.Worktree{Path: e.tree.Dir, CreatedAt: time.Now()}
	ctx, e.watcher = e.runner.watch(ctx, e.place)
	e.watcher.add(e.box)
	defer func() {
		e.watcher.close()
		e.closeSite()
		e.result.Worktree.RemovedAt = time.Now()
		e.runner.storage.tidyMirrorLater(e.job.Repo)
	}()

	err := e.setUp(ctx)
	if err == nil {
		err = e.work(ctx)
	}
	if err != nil {
		e.result.Stop = e.explain(ctx, err)
	}
	if errors.Is(context.Cause(ctx), errAbandoned) {
		return
	}

	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), savingTime)
	defer cancel()
	if err := e.save(saving, bundle); err != nil {
		e.result.Stop = e.explain(saving, fmt.Errorf("save the work: %w", err))
		return
	}
	if e.failing != "" && ctx.Err() == nil {
		e.result.Verify.FailedBefore = e.failedBefore(ctx)
	}
}

// save commits what an interrupted agent left, and bundles all the work.
func (e *execution) save(ctx context.Context, bundle string) error {
	var unsaved error
	if e.draft != nil {
		e.draft.message = unfinished(e.draft.message)
		_, unsaved = e.commit(ctx)
	}
	head := e.tree.Head()
	if head != e.job.Base {
		file, err := os.OpenFile(bundle, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		err = e.tree.Bundle(ctx, git.Span{From: e.job.Base, To: head}, job.BundleRef, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	e.result.Head = head
	return cmp.Or(unsaved, e.noteOmitted(ctx))
}

func unfinished(message string) string {
	subject, body, _ := strings.Cut(message, "\n")
	return subject + " (unfinished)\n" + body
}
