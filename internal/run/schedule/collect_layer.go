package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

// A layer's first phase is published in three writes: the branch with the work,
// the pull request, and the progress, which names that. Each is recognised after
// a crash, and all come before the next layer starts, so they cause no restack.

func (d *delivery) prepareBranch(ctx context.Context) error {
	r := d.run
	base, err := d.branches.aim(ctx, r)
	if err := d.pulls.refuseIfDeleted(ctx, r, err); err != nil {
		return err
	}
	d.parent = base.Parent
	onto := base.Head
	if d.parent.Number == 0 { // a busy trunk would have the work verified again without end
		if advanced, err := d.repo.Holds(ctx, base.Head, d.work.Job.Base); err != nil {
			return err
		} else if advanced {
			onto = d.work.Job.Base
		}
	}
	if err := d.conclude(ctx, onto); err != nil || r.Pushing == nil || len(r.Pushing.Commits) == 0 {
		return err
	}
	r.Pushing.LeaveProgressForLater()
	r.Layer.Held = r.Layer.Below != nil && d.parent.Number != 0 && d.parent.Conversation() != r.Conversation()
	if r.Layer.Held {
		r.Layer.On = d.parent.Number // which may have taken in the one that it was to be built on
	}
	return nil
}

// checkOpening finds how far an earlier attempt got. If the base has changed since, the layer begins again.
func (d *delivery) checkOpening(ctx context.Context) error {
	r := d.run
	pulls, err := d.pulls.PullsFrom(ctx, r.Pull.Branch)
	if err != nil {
		return err
	}
	// A person may have ended it meanwhile, and deleted the branch that would show the push.
	hasEnded := func(p forge.Pull) bool { return p.State != forge.Open && strings.Contains(p.Body, render.RunMarker(r)) }
	open := slices.IndexFunc(pulls, func(p forge.Pull) bool { return p.State == forge.Open })
	if i := slices.IndexFunc(pulls, hasEnded); i >= 0 && open < 0 {
		return d.opened(ctx, pulls[i])
	}
	if err := d.checkBranch(ctx); err != nil || d.push == run.PushLost {
		return err
	} else if open >= 0 {
		return d.opened(ctx, pulls[open])
	}
	base, err := d.branches.Base(ctx, r.Layer.On)
	err = d.pulls.refuseIfDeleted(ctx, r, err)
	if refusal.Is(err) || err == nil && base.Branch != r.Pull.Base {
		return d.withdraw(ctx)
	}
	d.parent = base.Parent
	return err
}

func (d *delivery) openPull(ctx context.Context) error {
	r := d.run
	snapshot, err := d.repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	title, body := kinds.Of(r).Wording.Describe(r, d.parent, readTemplate(ctx, d.repo, snapshot, d.author.TemplatePlaces()))
	pull, err := d.author.OpenPull(ctx, forge.NewPull{Branch: r.Pull.Branch, Base: r.Pull.Base, Title: title, Body: body, Draft: r.Layer.Held || r.Layer.Draft})
	switch {
	case err == nil:
		return d.opened(ctx, pull)
	case errors.Is(err, forge.ErrPullExists) || !forge.Refused(err):
		return err // the next pass finds it, if it is there
	}
	return cmp.Or(d.withdraw(ctx), refusal.New(render.PullRefused(err)))
}

// withdraw deletes a branch that got no pull request, unless someone has pushed to it.
func (d *delivery) withdraw(ctx context.Context) error {
	_, err := pushUnlessRefused(ctx, d.repo, git.Update{Branch: d.run.Pull.Branch, From: d.run.Pushing.Head})
	if err == nil {
		d.run.Pushing = nil
	}
	return err
}

// Opened takes in a pull request that a layer has opened.
type Opened func(ctx context.Context, r *run.Run, pull int, settings config.Run) error

func (d *delivery) opened(ctx context.Context, pull forge.Pull) error {
	r, parent := d.run, d.branches.pullOf(pull.Base)
	askers, err := d.askersOf(ctx, r)
	if err != nil {
		return err
	}
	if err := d.chains.NoteOpened(ctx, pull, askers, parent != nil && parent.State == forge.Open); err != nil {
		return err
	}
	snapshot, err := d.repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := d.triage(ctx, pull, snapshot.Config); err != nil {
		return err
	}
	if err := d.onOpened(ctx, r, pull.Number, snapshot.Config.Run); err != nil {
		return err
	}
	r.Pull, r.Layer.OpenedAt, r.Layer.Recording = pull, time.Now().UTC(), true
	return d.lease.SaveRun(ctx, r)
}

// recordProgress adds the progress to whatever the branch has by now.
func (d *delivery) recordProgress(ctx context.Context) error {
	r := d.run
	head, _, err := d.branches.Head(ctx, r.Pull)
	if err != nil {
		return err
	}
	publisher, err := d.specs.publisher(ctx, r)
	if err != nil {
		return err
	}
	commit, err := publisher.PhaseProgress(ctx, r, head, "")
	if err != nil {
		return err
	}
	if commit != nil {
		if err := d.repo.Push(ctx, forge.ForAgentWork, git.Update{Branch: r.Pull.Branch, From: head, To: commit.ID}); err != nil {
			return err
		}
		head, r.Pushing.Commits = commit.ID, append(r.Pushing.Commits, run.CommitOf(*commit))
	}
	r.Pushing.Head, r.Layer.Recording, d.push = head, false, run.PushArrived
	return nil
}
