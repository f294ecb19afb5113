package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/profile"
	"github.com/agentharness/agent-harness/runner/sandbox"
	"github.com/agentharness/agent-harness/runner/step"
)

// savingTime bounds the commit and the bundle of work that was stopped.
const savingTime = 5 * time.Minute

// errAbandoned is the cause of a context's end when nobody will take the result.
var errAbandoned = errors.New("the job was abandoned")

// An execution is one job in progress.
type execution struct {
	runner   *Runner
	job      job.Job
	observer job.Observer
	space    *jobSpace
	*agentsRoom

	secrets    secrets
	transcript *transcript
	trace      *trace
	held       *heldOutput // nil unless git encrypts some files
	activity   string
	result     job.Result

	// mcp has the servers that the job's agents get.
	mcp []sandbox.MCPServer

	// filters are the git filters that the repository's attributes name.
	filters []string
	// refused are the files that have such a filter, or repeat the text of such a file.
	refused []string
	// setUpAt is when setup first ended, and the others are what it left.
	setUpAt        time.Time
	leftovers      leftovers
	ignoredBySetup []string
	wasSetUp       bool
	// installed is what the snapshot adds to the agents' room. installFailed means that they work although the install failed.
	installed     []string
	installFailed bool
	// restored names the job's Unsent files that are back in the worktree. It is nil until that was tried.
	restored []string
	// unsentBytes is the size of all unsent files on the runner, without those that the job was given. It is zero until the job keeps one.
	unsentBytes int64
	// draft is the commit that the agent's present changes belong to, if any.
	draft *draft
	// whyChanged is an agent's reason for changing tests, until that work is committed.
	// mustFail is the last agent's for tests that are meant to fail.
	whyChanged, mustFail string

	spare *spareRoom
	// round is the last round of checks that ended. rewritten has each file whose edits by the checks were committed.
	round     *round
	rewritten []string
	// trialsHitLimit is set once rooms side by side have met a limit.
	trialsHitLimit atomic.Bool
	// failures has a fingerprint of each failed check and rejection so far.
	failures map[string]bool
	// failing is the command that failed when the checks last ran.
	failing string

	// steersGiven is how many of steers the latest agent that works has been given.
	steers      *steers
	steersGiven int
	// bundle is the file that has the work up to the commit bundled.
	bundle, bundled string
	saved           *job.Checkpoint
}

// Execute does a job, whose commits it fetches from remote. Unless the result's
// Head is empty or the job's Base, it writes the work to the file bundle. If the
// job resumes from a checkpoint, that file must have its bundle.
//
// When ctx ends, the job stops as cancelled and its work is still bundled.
func (r *Runner) Execute(ctx context.Context, j job.Job, remote git.Remote, bundle string, observer job.Observer) job.Result {
	return r.execute(ctx, j, remote, bundle, observer, r.secretsWith(), nil, new(steers))
}

func (r *Runner) execute(ctx context.Context, j job.Job, remote git.Remote, bundle string, observer job.Observer, hide secrets, shown *trace, steering *steers) job.Result {
	j.Agent = cmp.Or(profile.Name(j.Agent), profile.Claude)
	j.Author.Name = cmp.Or(j.Author.Name, "harness")
	e := &execution{
		runner: r, job: j, secrets: hide.with(remote.Password), observer: observer, trace: shown,
		failures: map[string]bool{}, bundle: bundle, saved: j.Resume, steers: steering,
		result: job.Result{Declared: j.Declared, SteersFollowed: j.SteersFollowed, Unsent: j.Unsent},
	}
	steering.update(j.Steers)
	if j.Resume != nil {
		e.result.Tasks, e.result.Declared, e.mustFail = slices.Clone(j.Resume.Tasks), j.Resume.Declared, j.Resume.MustFail
		e.result.Revised, e.result.SteersFollowed = j.Resume.Revised, j.Resume.SteersFollowed
		e.job.Unsent, e.result.Unsent = nil, nil // the checkpoint's first commit has them
	}
	if limit := j.Limits.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, step.ErrTimeLimit)
		defer cancel()
	}

	if err := e.begin(ctx); err != nil {
		e.result.Stop = e.stopFor(ctx, err)
	} else {
		e.run(ctx, remote)
	}
	e.removeSuperseded()
	e.reportUnsent()
	if e.transcript != nil {
		if stop := e.result.Stop; stop != nil {
			e.transcript.add(fmt.Sprintf("\n== Stopped: %s\n%s\n", stop.Cause, stop.Detail))
		}
		e.transcript.close()
	}
	e.trace.add(job.Step{Kind: job.JobEnded, Failed: e.result.Stop != nil})
	return e.result
}

func isFolderName(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.Contains(name, "/")
}

func (e *execution) begin(ctx context.Context) (err error) {
	j := e.job
	if !isFolderName(j.Repo) {
		return fmt.Errorf("the job's repository %q is not a folder's name", j.Repo)
	}
	if !git.IsID(j.Base) || !git.IsID(j.Start) {
		return fmt.Errorf("the job's base %q and start %q must be commit ids", j.Base, j.Start)
	}
	if j.Resume != nil && (!git.IsID(j.Resume.Head) || len(j.Resume.Tasks) > len(j.Tasks)) {
		return errors.New("the job's checkpoint is not one of this job")
	}
	e.transcript, err = e.runner.storage.newTranscript(j.ID, e.secrets, e.trace)
	if err != nil {
		return err
	}
	return e.findMCPServers(ctx)
}

func (e *execution) run(ctx context.Context, remote git.Remote) {
	e.announce("Checking out " + e.job.Branch)
	ctx, space, err := e.runner.openSpace(ctx, e.job)
	if err == nil {
		e.space = space
		defer space.close()
		space.externals = space.newExternals(repoSource{supplierFor(ctx, e.job, remote), e.job.Repo, remote})
		defer space.externals.close()
		defer func() { e.result.Unfetched = e.unfetched() }()
		err = e.checkOut(ctx, remote)
		if err != nil && e.runner.storage.repairMirror(ctx, e.job.Repo, err) {
			err = e.checkOut(ctx, remote)
		}
	}
	if err != nil {
		e.result.Stop = e.stopFor(ctx, err)
		return
	}
	e.result.Worktree = job.Worktree{Path: e.tree.Dir, CreatedAt: time.Now()}
	defer func() {
		e.dropSpare()
		e.close()
		e.result.Worktree.RemovedAt = time.Now()
		e.runner.storage.tidyMirrorLater(e.job.Repo)
	}()

	err = e.startLFS(ctx)
	if err == nil {
		err = e.runSteps(ctx)
	}
	if err != nil {
		e.result.Stop = e.stopFor(ctx, err)
	}
	if errors.Is(context.Cause(ctx), errAbandoned) {
		return
	}
	e.save(ctx)
	if e.failing != "" && ctx.Err() == nil && e.job.Conflicts == nil {
		e.result.Verify.FailedBefore = e.failedBefore(ctx)
	}
}

// save commits what an interrupted agent left, and bundles all the work. What cannot be bundled costs only itself.
func (e *execution) save(ctx context.Context) {
	var unsaved error
	if e.draft != nil {
		e.draft.message = job.MarkUnfinished(e.draft.message)
		_, unsaved = e.commit(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), savingTime)
	defer cancel()
	if err := e.writeBundle(ctx); err == nil {
		e.result.Head = e.tree.Head()
	} else {
		unsaved = cmp.Or(unsaved, err)
		if e.saved != nil {
			e.saved.Restore(&e.result)
		}
	}
	e.result.Omitted, _ = e.uncommittedFiles(ctx, false) // it only informs
	if unsaved == nil {
		return
	}
	// The first cause stands, unless its detail may quote a file that must not be seen.
	first, second := e.result.Stop, e.stopFor(ctx, fmt.Errorf("save the work: %w", unsaved))
	switch {
	case first == nil || second.Cause == job.FilteredFile || second.Cause == job.SecretInWork:
		e.result.Stop = second
	case first.Cause != second.Cause:
		first.Detail = e.sanitize(fmt.Sprintf("%s\n\nNot all of the work could be kept (%s):\n%s", first.Detail, strings.ReplaceAll(string(second.Cause), "_", " "), second.Detail), 2*maxDetail)
	}
}
