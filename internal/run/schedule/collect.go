package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/publish"
	"github.com/agentharness/agent-harness/internal/store"
)

// collector takes the work of a finished job to the forge.
type collector struct {
	scope
	pulls      pullLookup
	branches   Branches
	specs      Specs
	site       kinds.Site
	author     Author
	data       datadir.Dir
	steerWaits SteerWaits
	onOpened   Opened
}

// delivery is one attempt to take a job's work to the forge. Its methods are the actions of run.Next.
type delivery struct {
	collector
	run  *run.Run
	job  store.Job
	work publish.Delivery
	push run.PushState
	// head is the branch's when the push was prepared, and parent the pull request that a new branch is built on.
	head   string
	parent forge.Pull
}

func (c collector) collect(ctx context.Context, r *run.Run) error {
	if r.Job == "" {
		return nil
	}
	j, err := c.lease.Job(ctx, r.Job)
	if err != nil || run.Next(r, run.Facts{JobFinished: j.State == store.Finished}).Action == run.Wait {
		return err
	}
	d := &delivery{collector: c, run: r, job: j, work: publish.Delivery{Job: j.Job, Result: resultOf(j), Bundle: c.data.Bundle(j.ID)}}
	if j.HasBundle() {
		file, err := os.OpenFile(d.work.Bundle, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		if err := errors.Join(c.lease.CopyBundle(ctx, j, file), file.Close()); err != nil {
			return err
		}
	}
	d.takeVerdict()
	if err := c.refresh(ctx, r); err != nil {
		return err
	}
	if err := d.stopIfRefused(ctx, d.advance(ctx)); errors.Is(err, errSteerWaits) {
		return nil
	} else if err != nil {
		return err
	}
	return c.lease.SaveRun(ctx, r)
}

// resultOf puts the server's word on why a job stopped before the runner's.
func resultOf(j store.Job) job.Result {
	result := j.Result
	if result.Stop != nil && result.Stop.Cause == run.CannotGoOn {
		result.Stop.Cause = job.RunnerFailed // or a runner's words would be shown as the bot's own Markdown
	}
	if j.StopCause != "" && (j.StopCause == job.Cancelled || result.Stop != nil || result.Head == "") {
		result.Stop = &job.Stop{Cause: j.StopCause}
	}
	return result
}

func (c collector) refresh(ctx context.Context, r *run.Run) error {
	if r.Unopened() || r.ReadOnly {
		return nil
	}
	pull, err := c.pulls.read(ctx, r.Pull.Number)
	if err == nil {
		r.Pull = pull
	}
	deleted, err := c.pulls.deleted(ctx, r, err)
	if deleted {
		r.Pull.State = forge.Closed
	}
	return err
}

// advance takes steps until the run is through with its job.
func (d *delivery) advance(ctx context.Context) (err error) {
	for err == nil && d.run.Job == d.job.ID {
		switch step := next(ctx, d.run, run.Facts{JobFinished: true, Overtaken: d.overtaken(), Push: d.push}); step.Action {
		case run.Conclude:
			err = d.prepare(ctx)
		case run.HandBack:
			err = d.handBack(ctx)
		case run.CheckPush:
			err = d.checkPush(ctx)
		case run.SendPush:
			err = d.sendPush(ctx)
		case run.OpenPull:
			err = d.openPull(ctx)
		case run.RecordProgress:
			err = d.recordProgress(ctx)
		case run.FinishPhase:
			err = d.finishPhase(ctx)
		default:
			err = fmt.Errorf("cannot %s with a finished job", step.Action)
		}
	}
	return err
}

// stopIfRefused ends the run, and keeps its work, if another attempt would fare no better.
func (d *delivery) stopIfRefused(ctx context.Context, err error) error {
	result := &d.work.Result
	if refusal.Is(err) {
		result.Stop = cmp.Or(result.Stop, publish.Refused(err))
	} else if refused, ok := errors.AsType[*git.RefusedError](err); ok && !refused.Stale {
		result.Stop = &job.Stop{Cause: run.PushRefused, Detail: refused.Output}
	} else {
		return err // after a lost race, the next pass carries the work onto the new head
	}
	return d.conclude(ctx, d.work.Job.Base)
}

func (d *delivery) prepare(ctx context.Context) (err error) {
	d.run.Pushing, d.push = nil, run.PushPrepared
	d.run.Placement = run.Placement{Checks: d.run.Placement.Checks}
	if d.run.ReadOnly {
		if err := d.awaitSteers(ctx); err != nil { // its answer stands for a push
			return err
		}
		return d.conclude(ctx, d.work.Job.Base)
	} else if d.run.Unopened() {
		return d.prepareBranch(ctx)
	}
	d.head, _, err = d.branches.Head(ctx, d.run.Pull)
	if err != nil {
		return err
	}
	start, err := onto(ctx, d.site, d.run, d.head)
	if err != nil {
		return err
	}
	return d.conclude(ctx, start)
}

func (d *delivery) conclude(ctx context.Context, onto string) error {
	// A mirror that was rebuilt during the job has lost what only it had.
	if hasBase, err := d.repo.Obtain(ctx, d.work.Job.Base, ""); err != nil {
		return err
	} else if !hasBase {
		d.run.RecordResult(d.work.Job.ID, d.work.Result)
		d.run.End(&job.Stop{Cause: run.CannotGoOn, Detail: "The commit that the work began from is gone."})
		return nil
	}
	publisher, err := d.specs.publisher(ctx, d.run)
	if err != nil {
		return err
	}
	return publisher.Conclude(ctx, d.run, d.work, onto)
}

// checkPush finds out about a push whose answer never came.
func (d *delivery) checkPush(ctx context.Context) error {
	switch {
	case d.run.Unopened():
		return d.checkOpening(ctx)
	case d.run.Placement.Parts != nil:
		return d.checkParts(ctx)
	case kinds.Of(d.run).Push != nil: // it is safe to repeat
		d.push = run.PushPrepared
		return nil
	}
	return d.checkBranch(ctx)
}

func (d *delivery) checkBranch(ctx context.Context) error {
	snapshot, err := d.repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	head := snapshot.Heads[d.run.Pull.Branch]
	if d.run.Pull.State != forge.Open {
		head = d.run.Pull.Head
	}
	arrived, err := d.repo.Holds(ctx, head, d.run.Pushing.Head)
	d.push = run.PushLost
	if arrived {
		d.push = run.PushArrived
	}
	return err
}

// sendPush stores its intent first. A new branch has no head, so the push must make it.
func (d *delivery) sendPush(ctx context.Context) error {
	if err := d.awaitSteers(ctx); err != nil {
		return err
	}
	r := d.run
	d.push = run.PushArrived
	if push := kinds.Of(r).Push; push != nil && !r.Unopened() {
		return d.pushByRecipe(ctx, push)
	} else if r.Pushing.Head == d.head {
		return nil
	}
	if taken, err := d.absorb(ctx); taken || err != nil {
		return err
	}
	if err := d.lease.SaveRun(ctx, r); err != nil {
		return err
	}
	return d.repo.Push(ctx, forge.ForAgentWork, git.Update{Branch: r.Pull.Branch, From: d.head, To: r.Pushing.Head})
}

func (d *delivery) pushByRecipe(ctx context.Context, push func(context.Context, kinds.Site, *run.Run) error) error {
	r := d.run
	// Another server may be the one to go on from here.
	if has, err := d.repo.Mirror.HasCommit(ctx, r.Pushing.Head); err != nil {
		return err
	} else if has {
		if err := d.repo.PinRefs(ctx, map[string]string{r.Ref(): r.Pushing.Head}); err != nil {
			return err
		}
	}
	if err := d.lease.SaveRun(ctx, r); err != nil {
		return err
	}
	return push(ctx, d.site, r)
}

func (d *delivery) finishPhase(ctx context.Context) error {
	r := d.run
	if !r.Unopened() {
		if kinds.Of(r).Push == nil { // a recipe that pushes also tells the chains
			if err := d.chains.NoteOwnPush(ctx, r.Pull, r.Pushing.Head); err != nil {
				return err
			}
		}
		r.Pull.Head = r.Pushing.Head
	}
	r.Published()
	return nil
}
