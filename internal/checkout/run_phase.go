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
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/publish"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/runner"
)

// running is one run in a checkout. It does with the current branch what the server does with a pull request's.
type running struct {
	*Checkout
	run       *run.Run
	folder    spec.Folder
	news      News
	runner    *runner.Runner
	bundle    string
	publisher *publish.Publisher
	activity  string
	// hasCheckpoint is set while the run's kept branch has finished tasks of the current phase.
	hasCheckpoint bool

	stopExpiring func()
}

func (c *Checkout) startRun(ctx context.Context, r *run.Run) (*running, error) {
	s, err := c.Load(spec.FolderAt(r.Request.Spec))
	if err != nil {
		return nil, err
	}
	user, err := c.Git.User(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.requireCopyable(ctx); err != nil {
		return nil, err
	}
	if err := c.requireCommittable(ctx, s, r.Kind); err != nil {
		return nil, err
	}
	own, dir, err := c.ownRunner(ctx, r.Request.Agent)
	if err != nil {
		return nil, err
	}
	x := &running{Checkout: c, run: r, folder: s.Folder, news: c.News(ctx, s, true), runner: own, bundle: filepath.Join(dir, "result.bundle")}
	x.stopExpiring = own.KeepExpiring(ctx, neighbours(dir)...)
	x.publisher = &publish.Publisher{Git: c.Git.Store(), Config: c.Config, By: user, Waiting: func(s *spec.Spec) error {
		s.TrackPulls(x.news.pulls()...)
		return c.addWaiting(context.WithoutCancel(ctx), s)
	}}
	return x, nil
}

func (x *running) close() error {
	x.stopExpiring()
	_ = os.Remove(x.bundle) // there is none if no job made a commit
	return errors.Join(x.runner.Close(), x.publisher.Git.Close())
}

// phase takes the run one job further. Only the agent heeds interrupted.
func (x *running) phase(ctx, interrupted context.Context) error {
	j, err := x.nextJob(ctx)
	if j == nil || err != nil {
		return err
	}
	result := x.runner.Execute(interrupted, *j, git.Remote{URL: x.Git.CommonDir}, x.bundle, job.Observer{
		Progress: x.show, Checkpoint: func(c job.Checkpoint) { x.checkpoint(ctx, *j, c) },
	})
	unlock, err := x.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Another command may have written progress meanwhile, and those files would be in the way.
	if result.Stop == nil {
		if err := x.commitUncommittedProgress(ctx); err != nil {
			x.warnf("%v", err) // the work must still be kept
		}
	}
	delivery := publish.Delivery{Job: *j, Result: result, Bundle: x.bundle}
	head, err := x.head(ctx)
	if err != nil {
		return err
	}
	if err := x.publisher.Conclude(ctx, x.run, delivery, head); err != nil || x.run.Pushing == nil {
		return err
	}
	if err := x.advance(ctx, head, x.run.Pushing.Head); err != nil {
		delivery.Result.Stop = &job.Stop{Cause: run.CannotGoOn, Detail: render.NotApplied(err)}
		return x.publisher.Conclude(ctx, x.run, delivery, head)
	}
	x.run.Published()
	return x.dropCheckpoint(ctx)
}

func (x *running) head(ctx context.Context) (string, error) {
	return x.Git.Resolve(ctx, "refs/heads/"+x.run.Pull.Branch)
}

// nextJob first commits the progress files, since the agent's worktree has only what is committed.
func (x *running) nextJob(ctx context.Context) (*job.Job, error) {
	unlock, err := x.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	changes, err := x.Git.Status(ctx, ".") // with a path, it looks into folders that are new
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(changes, func(c git.Change) bool { return !x.isProgress(c) }) {
		x.warnf("the agent starts from the last commit, and does not see what is uncommitted here")
	}
	if err := x.commitUncommittedProgress(ctx); err != nil {
		return nil, err
	}
	head, err := x.head(ctx)
	if err != nil {
		return nil, err
	}
	branches, err := x.Git.Branches(ctx)
	if err != nil {
		return nil, err
	}
	in := kinds.Input{Git: x.publisher.Git, Config: x.Config, By: x.publisher.By, RepoName: "checkout", Run: x.run, Pulls: x.news.Pulls, Comments: x.news.Comments}
	in.Work, err = x.publisher.Resume(ctx, x.run, head, branches)
	if err != nil {
		return nil, err
	}
	if limit := x.Config.Run.MaxTokens; limit > 0 && x.run.Usage.Tokens >= limit {
		return nil, x.publisher.Stop(ctx, x.run, in.Work, &job.Stop{Cause: job.TokenLimit})
	}
	j, err := x.publisher.NextJob(ctx, in)
	if err != nil {
		return nil, err
	}
	if j == nil {
		x.run.PassOver(head)
		return nil, nil
	}
	j.Checkout = x.Root
	j.Ignored, err = x.Git.OwnIgnores(ctx)
	if err != nil {
		return nil, err
	}
	return j, x.Git.SetRefs(ctx, map[string]string{j.Ref: j.Start})
}

func (x *running) isProgress(c git.Change) bool {
	return slices.Contains(x.folder.ProgressPaths(), c.Path)
}

// commitUncommittedProgress does nothing if the user has left the branch, or begun a merge or the like.
func (x *running) commitUncommittedProgress(ctx context.Context) error {
	paths, err := x.uncommittedProgress(ctx, x.folder)
	if err != nil || len(paths) == 0 {
		return err
	}
	current, err := x.settledBranch(ctx)
	if refusal.Is(err) {
		return nil
	}
	if err != nil || current != x.run.Pull.Branch {
		return err
	}
	return x.commitProgress(ctx, x.folder, x.news, &SyncReport{})
}

func (x *running) show(progress job.Progress) {
	if progress.Activity != x.activity && progress.Activity != "" {
		x.activity = progress.Activity
		fmt.Fprintln(x.notes, "·", Printable(progress.Activity))
	}
}

// advance moves the branch and its files. Changes that were made here meanwhile stay, or it fails and changes nothing.
func (x *running) advance(ctx context.Context, from, to string) error {
	moving := []*branch{{name: x.run.Pull.Branch, head: from, next: to}}
	current, err := x.settledBranch(ctx)
	if err != nil {
		return err
	}
	if current != x.run.Pull.Branch {
		return errors.New("another branch is checked out now")
	}
	return x.move(ctx, moving, []treeUpdate{{tree: x.Git, span: git.Span{From: from, To: to}}})
}

// finish keeps the work of a run that stopped on a branch, and notes why in the progress files here.
func (x *running) finish(ctx context.Context) error {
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
	if err := x.Git.SetRefs(ctx, refs); err != nil {
		return err
	}
	return x.withMemory(ctx, func(m *memory) error { return x.recordEnd(ctx, m) })
}

func (x *running) recordEnd(ctx context.Context, m *memory) error {
	r := x.run
	m.Stopped[r.Pull.Branch] = r
	if r.Stop == nil {
		delete(m.Stopped, r.Pull.Branch)
	}
	if err := errors.Join(m.present(r), m.save()); err != nil {
		return err
	}
	if old := r.Superseded(); old != nil {
		if err := x.Git.DeleteBranch(ctx, old.Branch); err != nil {
			x.warnf("%s is no longer needed, but stays: %v", old.Branch, err)
		}
	}
	if current, err := x.Git.Branch(ctx); err != nil || current != r.Pull.Branch || r.State != run.Blocked || r.Kind != run.Tasks {
		return err
	}
	return x.update(ctx, x.folder, func(s *spec.Spec) error {
		return kinds.RecordTasks(s, r, r.Current(), render.BlockedReason(r), r.EndedAt)
	})
}
