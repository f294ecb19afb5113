package schedule

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/publish"
)

// absorb comes before the push of accepted work. It queues the check of a pull request below, or
// with all of those passed pushes the parts. It reports false if the work is to be pushed whole.
//
// The parts are planned anew each time, so they follow whatever has happened meanwhile. A verdict holds for as long as its tree does.
func (d *delivery) absorb(ctx context.Context) (taken bool, err error) {
	r, whole := d.run, d.run.Pushing
	if r.Request.Absorb == nil {
		return false, nil
	}
	taken, err = d.divide(ctx, run.Work{Base: d.head, Head: whole.Head})
	if refusal.Is(err) {
		r.Pushing, r.Placement.Parts, r.Placement.Stays = whole, nil, render.Refusal(err)
		return false, nil
	}
	return taken, err
}

func (d *delivery) divide(ctx context.Context, work run.Work) (bool, error) {
	r := d.run
	publisher, err := d.specs.publisher(ctx, r)
	if err != nil {
		return false, err
	}
	plan, err := d.chains.Absorb(ctx, restack.Repair{Pull: r.Pull, Work: git.Span{From: work.Base, To: work.Head},
		By: r.Request.Absorb.By, Only: r.Request.Absorb.Only, Protects: publisher.Protects})
	if plan == nil || err != nil {
		return false, err
	}
	// The last part has the very tree that the agent's job verified.
	for _, part := range plan.Parts[:len(plan.Parts)-1] {
		if queued, err := d.verifyPart(ctx, part, work); queued || err != nil {
			return queued, err
		}
	}
	r.Pushing = &run.Push{}
	for _, planned := range plan.Parts {
		part, err := d.recordPart(ctx, planned)
		if err != nil {
			return false, err
		}
		r.Pushing.Head, r.Placement.Parts = part.Head, append(r.Placement.Parts, part)
		if part.Commit.ID != "" {
			r.Pushing.Commits = append(r.Pushing.Commits, part.Commit)
		}
	}
	if err := d.lease.SaveRun(ctx, r); err != nil {
		return false, err
	}
	return true, plan.Push(ctx)
}

// verifyPart queues a part's check, unless it has passed that or has none. It refuses a part that has failed.
func (d *delivery) verifyPart(ctx context.Context, part restack.Part, work run.Work) (queued bool, err error) {
	r, snapshot := d.run, d.chains.Snapshot
	if check := r.Placement.CheckOf(part.Number, part.Tree); check != nil && !check.Verify.Passed {
		return false, refusal.New(render.AbsorbCheckFailed(*check))
	} else if check != nil {
		return false, nil
	}
	changed, err := d.repo.Mirror.ChangedPaths(ctx, git.Span{From: part.Move.From, To: part.Move.To})
	if err != nil {
		return false, err
	}
	j := kinds.CheckJob(kinds.Input{Run: r, Config: snapshot.Config, By: d.repo.By, RepoName: d.lease.Repo.CacheName(),
		Work: run.Work{Base: part.Restacked, Head: part.Move.To}}, part.PR.Branch, changed)
	if j == nil {
		return false, nil
	}
	if err := d.repo.PinRefs(ctx, map[string]string{r.Ref(): work.Head, j.Ref: j.Start}); err != nil {
		return false, err
	}
	j.Trunk = snapshot.Heads[snapshot.Default]
	r.Pushing, r.Earlier = nil, &work
	r.Placement.Checks = append(r.Placement.Checks, run.HeadCheck{Pull: part.Number, Link: part.PR.Link, Tree: part.Tree})
	return true, d.lease.QueueJob(ctx, r, *j, snapshot.Config.Run.Labels)
}

// takeVerdict notes what a check job found, and leaves a delivery that stands for the work which waited for it.
func (d *delivery) takeVerdict() {
	r, j, result := d.run, d.work.Job, d.work.Result
	if !j.CheckOnly {
		r.Placement.Checks = nil // they were about other work
		return
	}
	check := &r.Placement.Checks[len(r.Placement.Checks)-1]
	check.Verify, check.Stop = result.Verify, result.Stop
	check.Verify.Passed = result.Verify.Passed && result.Stop == nil && result.Verify.Commit == j.Start &&
		(j.Declared != nil || !result.Verify.OnlyWithChangedTests())
	d.work = publish.Delivery{Job: job.Job{ID: j.ID, Base: r.Earlier.Base, Verify: j.Verify, CheckOnly: true}}
	if result.Stop != nil && result.Stop.Cause == job.Cancelled {
		d.work.Result.Stop = result.Stop
	}
}

func (d *delivery) recordPart(ctx context.Context, planned restack.Part) (run.Part, error) {
	part := run.Part{Pull: planned.Number, Link: planned.PR.Link, Head: planned.Move.To, Commit: run.CommitOf(planned.Commit)}
	if check := d.run.Placement.CheckOf(planned.Number, planned.Tree); check != nil {
		part.Verify = check.Verify
	}
	hunks := planned.Hunks
	if planned.Number == d.run.Pull.Number { // it has the rest, which is told by file
		paths, err := d.repo.Mirror.ChangedPaths(ctx, git.Span{From: planned.Restacked, To: part.Head})
		if err != nil {
			return part, err
		}
		for _, path := range paths {
			hunks = append(hunks, git.Hunk{Path: path, OwnPath: path})
		}
	}
	for _, hunk := range hunks[:min(len(hunks), render.MaxListed)] {
		part.Places = append(part.Places, run.Place{Path: hunk.OwnPath, Line: hunk.Line})
	}
	part.More = len(hunks) - len(part.Places)
	for _, test := range d.run.Current().ChangedTests {
		i := slices.IndexFunc(hunks, func(hunk git.Hunk) bool { return hunk.Path == test.Path })
		if i >= 0 {
			versions, err := d.repo.Mirror.Versions(ctx, hunks[i].OwnPath, planned.Move.From, part.Head)
			if err != nil {
				return part, err
			}
			part.ChangedTests = append(part.ChangedTests, run.ChangedTest{Path: hunks[i].OwnPath, Old: versions[0], New: versions[1]})
		} else if test.Old == test.New && planned.Number == d.run.Pull.Number {
			part.ChangedTests = append(part.ChangedTests, test)
		}
	}
	return part, nil
}

// checkParts finds out about a push of parts. The branch may have been restacked since.
func (d *delivery) checkParts(ctx context.Context) error {
	arrived, err := d.chains.Reached(ctx, d.run.Pull, d.run.Pushing.Head)
	d.push = run.PushLost
	if arrived {
		d.push = run.PushArrived
	}
	return err
}

// notifyOwners has each pull request below a run's own learn what it was given.
func (p reporter) notifyOwners(ctx context.Context, r *run.Run) error {
	for _, part := range r.Placement.Parts {
		if r.State != run.Done || part.Pull == r.Pull.Number || part.Commit.ID == "" {
			continue
		}
		if err := p.site.Board.Put(ctx, forge.Conversation{Pull: part.Pull}, "absorbed-"+r.ID, render.Absorbed(r, part)); err != nil {
			return err
		}
	}
	return nil
}
