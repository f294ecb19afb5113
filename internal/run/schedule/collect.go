package schedule

import (
	"cmp"
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/publish"
	"github.com/agentharness/agent-harness/internal/store"
)

// Publish deals with the jobs that runners have finished.
func (s *Runs) Publish(ctx context.Context) error {
	if due, err := s.Lease.AnyJobFinished(ctx); !due {
		return err
	}
	return s.each(ctx, func(r *run.Run, _ place) error {
		if r.Job == "" {
			return nil
		}
		j, err := s.Lease.Job(ctx, r.Job)
		if err != nil || j.State != store.Finished {
			return err
		}
		if err := s.withBundle(ctx, j, func() error { return s.collect(ctx, r, j) }); err != nil {
			return err
		}
		return s.Lease.SaveRun(ctx, r)
	})
}

func (s *Runs) collect(ctx context.Context, r *run.Run, j store.Job) error {
	if err := s.refresh(ctx, r); err != nil {
		return err
	}
	d := publish.Delivery{Job: j.Job, Result: j.Result, Bundle: s.Data.Bundle(j.ID)}
	if stop := d.Result.Stop; stop != nil && stop.Cause == run.CannotGoOn {
		stop.Cause = job.RunnerFailed // or a runner's words would be shown as the bot's own Markdown
	}
	if j.StopCause != "" && (j.StopCause == job.Cancelled || d.Result.Stop != nil || d.Result.Head == "") {
		d.Result.Stop = &job.Stop{Cause: j.StopCause}
	}
	err := s.deliver(ctx, r, d)
	if refusal.Is(err) {
		d.Result.Stop = cmp.Or(d.Result.Stop, &job.Stop{Cause: run.CannotGoOn, Detail: render.Refusal(err)})
	} else if refused, ok := errors.AsType[*git.RefusedError](err); ok && !refused.Stale {
		d.Result.Stop = &job.Stop{Cause: run.PushRefused, Detail: refused.Output}
	} else {
		return err // after a lost race, the next pass carries the work onto the new head
	}
	return s.conclude(ctx, r, d, j.Base)
}

func (s *Runs) refresh(ctx context.Context, r *run.Run) error {
	if r.Unopened() {
		return nil
	}
	pull, err := s.readPull(ctx, r.Pull.Number)
	if err == nil {
		r.Pull = pull
	}
	deleted, err := s.deleted(ctx, r, err)
	if deleted {
		r.Pull.State = forge.Closed
	}
	return err
}

// deliver publishes a job's work if it is sound.
func (s *Runs) deliver(ctx context.Context, r *run.Run, d publish.Delivery) error {
	if r.Unopened() || r.Layer != nil && r.Layer.Recording {
		return s.open(ctx, r, d)
	}
	if kinds.Of(r).Push != nil && r.Pushing != nil {
		return s.pushByRecipe(ctx, r)
	}
	if happened, err := s.pushHappened(ctx, r); err != nil {
		return err
	} else if happened {
		return s.published(ctx, r)
	}
	head, _, err := s.Head(ctx, r.Pull)
	if err != nil {
		return err
	}
	onto, err := s.onto(ctx, r, head)
	if err != nil {
		return err
	}
	if err := s.conclude(ctx, r, d, onto); err != nil || r.Pushing == nil {
		return err
	}
	if kinds.Of(r).Push != nil {
		return s.pushByRecipe(ctx, r)
	}
	return s.push(ctx, r, head)
}

func (s *Runs) conclude(ctx context.Context, r *run.Run, d publish.Delivery, onto string) error {
	// A mirror that was rebuilt during the job has lost what only it had.
	hasBase, err := s.Repo.Obtain(ctx, d.Job.Base, "")
	if err != nil {
		return err
	}
	hasStart, err := s.Repo.Mirror.HasCommit(ctx, d.Job.Start)
	switch {
	case err != nil:
		return err
	case !hasBase || !hasStart && kinds.Of(r).OwnStart:
		r.Absorb(d.Job.ID, d.Result)
		r.End(&job.Stop{Cause: run.CannotGoOn, Detail: "The commit that the work began from is gone."})
		return nil
	}
	publisher, err := s.publisher(ctx, r)
	if err != nil {
		return err
	}
	return publisher.Conclude(ctx, r, d, onto)
}

func (s *Runs) pushByRecipe(ctx context.Context, r *run.Run) error {
	// Another server may be the one to go on from here.
	if has, err := s.Repo.Mirror.HasCommit(ctx, r.Pushing.Head); err != nil {
		return err
	} else if has {
		if err := s.Repo.Mirror.SetRefs(ctx, map[string]string{r.Ref(): r.Pushing.Head}); err != nil {
			return err
		}
	}
	if err := s.Lease.SaveRun(ctx, r); err != nil {
		return err
	}
	if err := kinds.Of(r).Push(ctx, s.site(), r); err != nil {
		return err
	}
	r.Pull.Head = r.Pushing.Head
	r.Published()
	return nil
}

// pushHappened finds out about a push whose answer never came.
func (s *Runs) pushHappened(ctx context.Context, r *run.Run) (bool, error) {
	pushing := r.Pushing
	if pushing == nil {
		return false, nil
	}
	snapshot, err := s.Repo.Snapshot(ctx)
	if err != nil {
		return false, err
	}
	head := snapshot.Heads[r.Pull.Branch]
	if r.Pull.State != forge.Open {
		head = r.Pull.Head
	}
	happened, err := s.Repo.Holds(ctx, head, pushing.Head)
	if !happened && err == nil {
		r.Pushing = nil
	}
	return happened, err
}

func (s *Runs) push(ctx context.Context, r *run.Run, head string) error {
	if r.Pushing.Head != head {
		if err := s.Lease.SaveRun(ctx, r); err != nil {
			return err
		}
		if err := s.Repo.Push(ctx, forge.ForAgentWork, git.Update{Branch: r.Pull.Branch, From: head, To: r.Pushing.Head}); err != nil {
			return err
		}
	}
	return s.published(ctx, r)
}

func (s *Runs) published(ctx context.Context, r *run.Run) error {
	if err := s.Chains.NoteOwnPush(ctx, r.Pull, r.Pushing.Head); err != nil {
		return err
	}
	r.Pull.Head = r.Pushing.Head
	r.Published()
	return nil
}
