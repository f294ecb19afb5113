// Package publish checks what a runner hands in, and makes of it the commits that advance a branch.
package publish

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Publisher writes commits into a bare repository. Moving branches is its caller's part.
type Publisher struct {
	Git    *git.Repo
	Config config.Repo
	By     git.Committer
	// PinRefs keeps commits that no branch has.
	PinRefs func(context.Context, map[string]string) error
	// Waiting adds the progress that has been waiting for a commit.
	Waiting func(*spec.Spec) error
	// JoinLayer gives a layer the tasks of the next in its stack, and reports whether there was one. It may be nil.
	JoinLayer func(context.Context, *run.Run) (bool, error)
}

// Delivery is a finished job.
type Delivery struct {
	Job    job.Job
	Result job.Result
	Bundle string // a file, unless the job made no commit
}

// Conclude decides what comes of a job, given where its branch is now. It
// leaves the run in one of three states: with commits in Pushing; with work in
// Earlier that another job goes on from, as when the branch has moved; or ended,
// with its work in Kept. It is safe to repeat.
func (p *Publisher) Conclude(ctx context.Context, r *run.Run, d Delivery, head string) error {
	if d.Job.CheckOnly {
		return p.resumeAccepted(ctx, r, d, head)
	}
	r.RecordResult(d.Job.ID, d.Result)
	if r.ReadOnly {
		concludeAnswer(r, d.Result.Stop)
		return nil
	}
	work, stop, err := p.inspect(ctx, r, d)
	if err != nil {
		return err
	}
	changed, err := p.Git.Stat(ctx, git.Span{From: work.Base, To: work.Head})
	if err != nil {
		return err
	}
	r.Current().Diff = run.DiffOf(changed)
	if stop == nil {
		work, stop, err = p.accept(ctx, r, d, work)
		if errors.Is(err, kinds.ErrAgain) {
			return p.continueFrom(ctx, r, work)
		} else if err != nil {
			return err
		}
	}
	if stop != nil {
		return p.stopShort(ctx, r, d, work, stop)
	}
	if err := p.noteChangedTests(ctx, r.Current(), work); err != nil {
		return err
	}
	work, err = p.finish(ctx, work)
	if err != nil {
		return err
	}
	return p.deliver(ctx, r, d, work, head)
}

// resumeAccepted concludes accepted work that has waited for the check of another branch.
func (p *Publisher) resumeAccepted(ctx context.Context, r *run.Run, d Delivery, head string) error {
	work := *r.Earlier
	if has, err := p.Git.HasCommit(ctx, work.Head); err != nil {
		return err
	} else if d.Result.Stop != nil {
		return p.Stop(ctx, r, work, d.Result.Stop)
	} else if !has {
		r.Job = "" // the next job finds that out, and says so
		return nil
	}
	return p.deliver(ctx, r, d, work, head)
}

// deliver makes a push of accepted work, unless that has to be verified again on a new head, or to follow a steer.
func (p *Publisher) deliver(ctx context.Context, r *run.Run, d Delivery, work run.Work, head string) error {
	carried, copies, err := p.carry(ctx, work, head)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return p.Stop(ctx, r, work, &job.Stop{Cause: run.BranchMoved, Detail: strings.Join(conflict.Files, "\n")})
	} else if err != nil {
		return err
	}
	if head != work.Base && len(d.Job.Verify) > 0 || d.Job.CheckOnly && r.Steering.Owed() {
		return p.continueFrom(ctx, r, carried)
	}
	progress, err := p.PhaseProgress(ctx, r, carried.Head, "")
	if refusal.Is(err) {
		return p.Stop(ctx, r, work, Refused(err))
	} else if err != nil {
		return err
	}
	r.Pushing = &run.Push{Head: carried.Head}
	if progress != nil {
		r.Pushing.Head, r.Pushing.Progress, copies = progress.ID, true, append(copies, *progress)
	}
	r.Pushing.Commits = slicesx.Map(copies, run.CommitOf)
	return nil
}

// Refused is the stop of a run that was refused something.
func Refused(err error) *job.Stop {
	return &job.Stop{Cause: run.CannotGoOn, Detail: render.Refusal(err)}
}

// continueFrom leaves work to another job.
func (p *Publisher) continueFrom(ctx context.Context, r *run.Run, work run.Work) error {
	r.Job, r.Earlier = "", &work
	return p.PinRefs(ctx, map[string]string{r.Ref(): work.Head})
}

func (p *Publisher) stopShort(ctx context.Context, r *run.Run, d Delivery, work run.Work, stop *job.Stop) error {
	if joined, err := p.join(ctx, r, stop); err != nil {
		return err
	} else if joined {
		return p.continueFrom(ctx, r, work)
	}
	if d.Result.Head == "" && work.Head == work.Base && r.Earlier != nil && r.Earlier.Branch != "" {
		r.Kept, r.Supersedes = r.Earlier, nil // the job lost what it began from, but the forge has that
	}
	return p.Stop(ctx, r, work, stop)
}

// inspect returns the work that can be trusted, and why it may not be published.
func (p *Publisher) inspect(ctx context.Context, r *run.Run, d Delivery) (run.Work, *job.Stop, error) {
	phase := r.Current()
	work, stop := run.Work{Base: d.Job.Base, Head: d.Result.Head}, d.Result.Stop
	err := p.admit(ctx, d.Job, work.Head, d.Bundle)
	if bad, ok := errors.AsType[badBundleError](err); ok {
		work.Head, stop = "", &job.Stop{Cause: run.BadBundle, Detail: bad.reason}
	} else if err != nil {
		return work, nil, err
	}
	if work.Head == "" {
		work.Head = d.Job.Start
		phase.Forget(d.Job.Tasks)
	}
	// A mirror that was rebuilt during the job has only what the bundle brought back.
	if has, err := p.Git.HasCommit(ctx, d.Job.Start); !has {
		return run.Work{Base: d.Job.Base, Head: d.Job.Base}, cmp.Or(stop, &job.Stop{Cause: run.BadBundle, Detail: "it lacks the job's start"}), err
	}
	if stop == nil {
		stop = unproven(r, d, work)
	}
	protected, err := p.protectedIn(ctx, r, work, d.Job.Reserved)
	if err != nil {
		return work, nil, err
	}
	undone, err := p.audit(ctx, phase, d, work, protected)
	if err != nil {
		return work, nil, err
	}
	if stop == nil && undone != nil {
		stop = &job.Stop{Cause: run.Undone, Detail: strings.Join(undone, ", ")}
	}
	work, err = p.withoutFiltered(ctx, phase, work, d.Result.Filtered)
	if err != nil || len(protected) == 0 {
		return work, stop, err
	}
	work, r.Patch, err = p.withhold(ctx, work, protected)
	return work, cmp.Or(stop, &job.Stop{Cause: run.ProtectedPath}), err
}

// carry copies work onto a commit, signed if there is a key.
func (p *Publisher) carry(ctx context.Context, work run.Work, onto string) (run.Work, []git.Commit, error) {
	commits, err := p.Git.Log(ctx, []string{work.Head}, work.Base, onto)
	if err != nil {
		return work, nil, err
	}
	own := slicesx.Filter(commits, func(c git.Commit) bool { return c.ID != work.Progress && len(c.Parents) == 1 })
	done, err := repository.Replayer(p.Git, p.By).Replay(ctx, onto, git.Picks(own))
	return run.Work{Base: onto, Head: done.Head}, done.Copies, err
}

// Stop ends a run short. Its work, if there is any, gets progress files that say why.
func (p *Publisher) Stop(ctx context.Context, r *run.Run, work run.Work, stop *job.Stop) error {
	r.End(stop)
	if has, err := p.Git.HasCommit(ctx, work.Head); !has || work.Head == work.Base {
		return err
	}
	work, _, err := p.carry(ctx, work, work.Base)
	if err != nil {
		return err
	}
	progress, err := p.PhaseProgress(ctx, r, work.Head, render.BlockedReason(r))
	if err != nil && !refusal.Is(err) {
		return err
	}
	if progress != nil {
		work.Head, work.Progress = progress.ID, progress.ID
	}
	r.Kept = &work
	return p.PinRefs(ctx, map[string]string{r.Ref(): work.Head})
}
