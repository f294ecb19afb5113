package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/publish"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/runner"
)

// localRun is one run in a checkout. It does with the current branch what the server does with a pull request's.
type localRun struct {
	*Checkout
	run       *run.Run
	job       job.Job
	folder    spec.Folder
	onForge   specPulls
	facts     briefing.Facts
	runner    *runner.Runner
	bundle    string
	publisher *publish.Publisher
	activity  string
	// hasCheckpoint is set while the run's kept branch has finished tasks of the current phase.
	hasCheckpoint bool

	stopExpiring func()
}

func (c *Checkout) startRun(ctx context.Context, r *run.Run) (*localRun, error) {
	user, err := c.Git.User(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.requireCopyable(ctx); err != nil {
		return nil, err
	}
	x := &localRun{Checkout: c, run: r}
	if err := x.readSpec(ctx); err != nil {
		return nil, err
	}
	own, dir, err := c.localRunner(ctx, r.Request.Agent)
	if err != nil {
		return nil, err
	}
	if c.Config.Run.Image != "" {
		c.warnf("run.image is passed over in a checkout: the agent and the checks use this machine's tools")
	}
	x.facts = c.briefingFacts(ctx, x.onForge)
	if len(c.Config.Run.MCP) > 0 {
		c.warnf("run.mcp is passed over in a checkout: those servers are a runner's")
	}
	x.runner, x.bundle = own, filepath.Join(dir, "result.bundle")
	x.stopExpiring = own.KeepExpiring(ctx, otherRunnerDirs(dir)...)
	x.publisher = &publish.Publisher{Git: c.Git.Store(), Config: c.Config, By: user, PinRefs: c.Git.SetRefs, Waiting: func(s *spec.Spec) error {
		s.TrackPulls(x.onForge.pulls()...)
		return c.addWaiting(context.WithoutCancel(ctx), s)
	}}
	return x, nil
}

func (x *localRun) hasSpec() bool { return x.run.Request.Spec != "" }

func (x *localRun) readSpec(ctx context.Context) error {
	if !x.hasSpec() {
		return nil
	}
	s, err := x.loadSpec(spec.FolderAt(x.run.Request.Spec))
	if err != nil {
		return err
	}
	x.folder, x.onForge = s.Folder, x.askAboutPulls(ctx, s)
	return x.requireCommittable(ctx, s, x.run)
}

func (x *localRun) close() error {
	x.stopExpiring()
	_ = os.Remove(x.bundle) // there is none if no job made a commit
	return errors.Join(x.runner.Close(), x.publisher.Git.Close())
}

// drive takes the run's steps to its end. Only the agent heeds interrupted.
func (x *localRun) drive(ctx, interrupted context.Context) (err error) {
	r := x.run
	for err == nil {
		switch step := run.Next(r, run.Facts{MaxTokens: x.Config.Run.MaxTokens}); step.Action {
		case run.StartJob:
			err = x.startJob(ctx)
		case run.Wait: // for its job, which no other runner would take
			err = x.collect(ctx, x.execute(ctx, interrupted))
		case run.Halt:
			if work := r.Halt(step.Stop); work != nil {
				err = x.publisher.Stop(ctx, r, *work, step.Stop)
			}
		case run.Report:
			return x.finish(ctx)
		default:
			err = fmt.Errorf("a checkout cannot %s", step.Action)
		}
	}
	return err
}

func (x *localRun) execute(ctx, interrupted context.Context) publish.Delivery {
	result := x.runner.Execute(interrupted, x.job, git.Remote{URL: x.Git.CommonDir}, x.bundle, job.Observer{
		Progress: x.show, Checkpoint: func(c job.Checkpoint) { x.checkpoint(ctx, x.job, c) },
	})
	return publish.Delivery{Job: x.job, Result: result, Bundle: x.bundle}
}

// collect holds the lock from reading the branch to moving it, so no push here is ever in doubt.
func (x *localRun) collect(ctx context.Context, d publish.Delivery) error {
	unlock, err := x.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Another command may have written progress meanwhile, and those files would be in the way.
	if d.Result.Stop == nil {
		if err := x.commitUncommittedProgress(ctx); err != nil {
			x.warnf("%v", err) // the work must still be kept
		}
	}
	head, err := x.head(ctx)
	r, facts := x.run, run.Facts{JobFinished: true}
	for err == nil && r.Job != "" {
		switch step := run.Next(r, facts); step.Action {
		case run.Conclude:
			facts.Push, err = run.PushPrepared, x.publisher.Conclude(ctx, r, d, head)
		case run.SendPush:
			facts.Push = run.PushArrived
			if err := x.advance(ctx, head, r.Pushing.Head); err != nil {
				facts.Push, d.Result.Stop = run.PushLost, &job.Stop{Cause: run.CannotGoOn, Detail: render.NotApplied(err)}
			}
		case run.FinishPhase:
			r.Published()
			err = x.dropCheckpoint(ctx)
		default:
			err = fmt.Errorf("a checkout cannot %s", step.Action)
		}
	}
	return err
}

func (x *localRun) head(ctx context.Context) (string, error) {
	if x.run.ReadOnly {
		return x.Git.Resolve(ctx, "HEAD")
	}
	return x.Git.Resolve(ctx, "refs/heads/"+x.run.Pull.Branch)
}

// startJob first commits the progress files, since the agent's worktree has only what is committed.
func (x *localRun) startJob(ctx context.Context) error {
	unlock, err := x.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	changes, err := x.Git.Status(ctx, ".") // with a path, it looks into folders that are new
	if err != nil {
		return err
	}
	if slices.ContainsFunc(changes, func(c git.Change) bool { return !x.isProgress(c) }) {
		x.warnf("the agent starts from the last commit, and does not see what is uncommitted here")
	}
	if err := x.commitUncommittedProgress(ctx); err != nil {
		return err
	}
	head, err := x.head(ctx)
	if err != nil {
		return err
	}
	branches, err := x.Git.Branches(ctx)
	if err != nil {
		return err
	}
	base, err := x.baseHead(ctx, x.facts)
	if err != nil {
		return err
	}
	j, err := x.publisher.NextJob(ctx, head, branches, kinds.Input{Run: x.run, RepoName: "checkout", Facts: x.facts, Head: head, BaseHead: base})
	if j == nil || err != nil {
		return err
	}
	x.run.Job, x.job = j.ID, *j
	x.job.Checkout, x.job.RootImage = x.Root, ""
	x.job.Ignored, err = x.Git.OwnIgnores(ctx)
	return err
}

func (x *localRun) isProgress(c git.Change) bool {
	return x.hasSpec() && slices.Contains(x.folder.ProgressPaths(), c.Path)
}

// commitUncommittedProgress does nothing if the user has left the branch, or begun a merge or the like.
func (x *localRun) commitUncommittedProgress(ctx context.Context) error {
	if !x.hasSpec() {
		return nil
	}
	paths, err := x.uncommittedProgress(ctx, x.folder)
	if err != nil || len(paths) == 0 {
		return err
	}
	current, err := x.idleBranch(ctx)
	if refusal.Is(err) {
		return nil
	}
	if err != nil || current != x.run.Pull.Branch {
		return err
	}
	return x.commitProgress(ctx, x.folder, x.onForge, &SyncReport{})
}

func (x *localRun) show(progress job.Progress) {
	if progress.Activity != x.activity && progress.Activity != "" {
		x.activity = progress.Activity
		fmt.Fprintln(x.notes, "·", Printable(progress.Activity))
	}
}

// advance moves the branch and its files. Changes that were made here meanwhile stay, or it fails and changes nothing.
func (x *localRun) advance(ctx context.Context, from, to string) error {
	moving := []*branch{{name: x.run.Pull.Branch, head: from, next: to}}
	current, err := x.idleBranch(ctx)
	if err != nil {
		return err
	}
	if current != x.run.Pull.Branch {
		return errors.New("another branch is checked out now")
	}
	return x.move(ctx, "harness run", moving, []treeUpdate{{tree: x.Git, span: git.Span{From: from, To: to}}})
}

// finish keeps the work of a run that stopped on a branch, and notes why in the progress files here.
func (x *localRun) finish(ctx context.Context) error {
	r := x.run
	refs := map[string]string{r.Ref(): ""}
	if x.hasCheckpoint {
		refs["refs/heads/"+r.WIPBranch()] = ""
	}
	if r.Kept != nil {
		r.Kept.Branch = r.WIPBranch()
		refs["refs/heads/"+r.Kept.Branch] = r.Kept.Head
	}
	// These refs are the run's alone. They come first, so that a damaged memory does not cost the work.
	if err := x.Git.SetRefs(ctx, refs); err != nil || r.ReadOnly {
		return err
	}
	return x.withMemory(ctx, func(m *memory) error { return x.recordEnd(ctx, m) })
}

func (x *localRun) recordEnd(ctx context.Context, m *memory) error {
	r := x.run
	m.Stopped[r.Pull.Branch] = r
	if r.Stop == nil {
		delete(m.Stopped, r.Pull.Branch)
	}
	var err error
	if finish := kinds.Of(r).Finish; finish != nil {
		err = finish(ctx, kinds.Site{UpdateGate: m.updateGate}, r)
	}
	if err := errors.Join(err, m.save()); err != nil {
		return err
	}
	if old := r.Superseded(); old != nil {
		if err := x.Git.DeleteBranch(ctx, old.Branch); err != nil {
			x.warnf("%s is no longer needed, but stays: %v", old.Branch, err)
		}
	}
	current, err := x.Git.Branch(ctx)
	if err != nil || current != r.Pull.Branch || r.State != run.Blocked || kinds.Of(r).Record == nil {
		return err
	}
	return x.updateSpec(ctx, x.folder, func(s *spec.Spec) error { return kinds.RecordBlocked(s, r) })
}
