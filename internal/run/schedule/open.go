package schedule

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/publish"
)

// open publishes a layer's first phase in three writes: the branch with the work,
// the pull request, and the progress, which names that. Each is recognised after
// a crash, and all come before the next layer starts, so they cause no restack.
func (s *Runs) open(ctx context.Context, r *run.Run, d publish.Delivery) error {
	if r.Unopened() {
		var err error
		if r.Pushing != nil {
			err = s.resumeOpening(ctx, r)
		}
		if err == nil && r.Pushing == nil {
			err = s.beginOpening(ctx, r, d)
		}
		if err != nil || r.Unopened() {
			return err
		}
	}
	return s.recordOpening(ctx, r)
}

func (s *Runs) beginOpening(ctx context.Context, r *run.Run, d publish.Delivery) error {
	g, err := s.groundOf(ctx, r)
	if err := s.refuseIfDeleted(ctx, r, err); err != nil {
		return err
	}
	onto := g.Head
	if g.Parent.Number == 0 { // a busy trunk would have the work verified again without end
		if advanced, err := s.Repo.Holds(ctx, g.Head, d.Job.Base); err != nil {
			return err
		} else if advanced {
			onto = d.Job.Base
		}
	}
	if err := s.conclude(ctx, r, d, onto); err != nil || r.Pushing == nil {
		return err
	}
	if len(r.Pushing.Commits) == 0 {
		r.Published()
		return nil
	}
	r.Pushing.LeaveProgressForLater()
	r.Layer.Held = r.Layer.Below != nil && g.Parent.Number != 0 && g.Parent.Conversation() != r.Conversation()
	if r.Layer.Held {
		r.Layer.On = g.Parent.Number // which may have taken in the one that it was to be built on
	}
	if err := s.Lease.SaveRun(ctx, r); err != nil {
		return err
	}
	if err := s.Repo.Push(ctx, forge.ForAgentWork, git.Update{Branch: r.Pull.Branch, To: r.Pushing.Head}); err != nil {
		return err
	}
	return s.openPull(ctx, r, g.Parent)
}

// resumeOpening goes on from a push whose outcome is unknown. If that has not happened, or
// the ground has changed since, it leaves the layer to begin again.
func (s *Runs) resumeOpening(ctx context.Context, r *run.Run) error {
	pulls, err := s.Forge.Pulls.PullsFrom(ctx, r.Pull.Branch)
	if err != nil {
		return err
	}
	// A person may have ended it meanwhile, and deleted the branch that would show the push.
	hasEnded := func(p forge.Pull) bool { return p.State != forge.Open && strings.Contains(p.Body, render.RunMarker(r)) }
	open := slices.IndexFunc(pulls, func(p forge.Pull) bool { return p.State == forge.Open })
	if i := slices.IndexFunc(pulls, hasEnded); i >= 0 && open < 0 {
		return s.opened(ctx, r, pulls[i])
	}
	if pushed, err := s.pushHappened(ctx, r); !pushed {
		return err
	} else if open >= 0 {
		return s.opened(ctx, r, pulls[open])
	}
	g, err := s.Ground(ctx, r.Layer.On)
	err = s.refuseIfDeleted(ctx, r, err)
	if refusal.Is(err) || err == nil && g.Branch != r.Pull.Base {
		return s.withdraw(ctx, r)
	} else if err != nil {
		return err
	}
	return s.openPull(ctx, r, g.Parent)
}

func (s *Runs) openPull(ctx context.Context, r *run.Run, parent forge.Pull) error {
	pull, err := s.Forge.Author.OpenPull(ctx, forge.NewPull{Branch: r.Pull.Branch, Base: r.Pull.Base,
		Title: render.PullTitle(r), Body: render.PullBody(r, parent), Draft: r.Layer.Held || r.Layer.Draft})
	switch {
	case err == nil:
		return s.opened(ctx, r, pull)
	case errors.Is(err, forge.ErrPullExists) || !errors.Is(err, forge.ErrRejected) && !errors.Is(err, forge.ErrDenied):
		return err // the next pass finds it, if it is there
	}
	if err := s.withdraw(ctx, r); err != nil {
		return err
	}
	return refusal.New(render.PullRefused(err))
}

// withdraw deletes a branch that got no pull request, unless someone has pushed to it.
func (s *Runs) withdraw(ctx context.Context, r *run.Run) error {
	_, err := s.pushUnlessRefused(ctx, git.Update{Branch: r.Pull.Branch, From: r.Pushing.Head})
	if err == nil {
		r.Pushing = nil
	}
	return err
}

func (s *Runs) opened(ctx context.Context, r *run.Run, pull forge.Pull) error {
	parent := s.pullOf(pull.Base)
	if err := s.Chains.NoteOpened(ctx, pull, parent != nil && parent.State == forge.Open); err != nil {
		return err
	}
	r.Pull, r.Layer.OpenedAt, r.Layer.Recording = pull, time.Now().UTC(), true
	return s.Lease.SaveRun(ctx, r)
}

// recordOpening adds the progress to whatever the branch has by now.
func (s *Runs) recordOpening(ctx context.Context, r *run.Run) error {
	head, _, err := s.Head(ctx, r.Pull)
	if err != nil {
		return err
	}
	publisher, err := s.publisher(ctx, r)
	if err != nil {
		return err
	}
	commit, err := publisher.PhaseProgress(ctx, r, head, "")
	if err != nil {
		return err
	}
	if commit != nil {
		if err := s.Repo.Push(ctx, forge.ForAgentWork, git.Update{Branch: r.Pull.Branch, From: head, To: commit.ID}); err != nil {
			return err
		}
		head, r.Pushing.Commits = commit.ID, append(r.Pushing.Commits, run.Commit{ID: commit.ID, Subject: commit.Subject()})
	}
	r.Pushing.Head, r.Layer.Recording = head, false
	return s.published(ctx, r)
}
