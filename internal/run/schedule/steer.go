package schedule

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// SteerWaits reports whether a writer has given a run a steer that no pass has taken in yet.
type SteerWaits func(context.Context, *run.Run) (bool, error)

var errSteerWaits = errors.New("a steer comes before the push")

// Steer gives the words of a comment to the run that is under way where that was written, and returns
// the run, or nil. In a stack that was asked for there, each layer that is not done gets them.
func (s *Runs) Steer(ctx context.Context, c forge.Comment, steer run.Steer) (*run.Run, error) {
	runs, err := s.steerable(ctx, c)
	if err != nil {
		return nil, err
	}
	earlier, err := s.Lease.RunsOf(ctx, c.Conversation)
	if err != nil {
		return nil, err
	}
	// After a crash, the run that has it may be over.
	var first *run.Run
	if i := slices.IndexFunc(earlier, func(r *run.Run) bool { return r.Steering.Has(steer.ID) }); i >= 0 {
		first = earlier[i]
	} else if len(runs) > 0 {
		first = runs[0]
	}
	runs = slices.DeleteFunc(runs, func(r *run.Run) bool { return r.CommandID() != first.CommandID() || r.Steering.Has(steer.ID) })
	if slices.ContainsFunc(runs, func(r *run.Run) bool { return len(r.Steering.Steers) >= job.MaxSteers }) {
		return nil, refusal.New(render.TooManySteers)
	}
	for _, r := range runs {
		r.Steering.Steers, r.ShownAt = append(r.Steering.Steers, steer), time.Time{} // its comment is due at once
		r.Request.AddPerson(c.Author)
		if err := s.Lease.SaveRun(ctx, r); err != nil {
			return nil, err
		}
	}
	return first, nil
}

// steerable lists the active runs that a comment can mean, the likeliest first.
func (s *Runs) steerable(ctx context.Context, c forge.Comment) ([]*run.Run, error) {
	active, err := s.Active(ctx, c.Conversation)
	var working, others []*run.Run
	for _, r := range active {
		switch {
		case AskedAfter(r, c):
		case r.Job == "":
			others = append(others, r)
		default:
			j, err := s.Lease.Job(ctx, r.Job)
			if err != nil {
				return nil, err
			}
			switch {
			case j.StopCause == job.Cancelled:
			case j.ReadOnly:
				others = append(others, r)
			default:
				working = append(working, r)
			}
		}
	}
	return append(working, others...), err
}

// overtaken reports whether the job's work would be pushed, but for a steer that came too late for it.
func (d *delivery) overtaken() bool {
	result := d.work.Result
	return result.Stop == nil && git.IsID(result.Head) && d.run.Steering.Overtakes(result.SteersFollowed)
}

func (d *delivery) handBack(ctx context.Context) error {
	r := d.run
	r.RecordResult(d.work.Job.ID, d.work.Result)
	r.Pushing, r.Steering.HandedBack = nil, len(r.Steering.Steers)
	return d.lease.HandBack(ctx, r, d.job)
}

// awaitSteers is the last thing before a push. The next pass takes in a steer that waits, and concludes the job anew.
func (d *delivery) awaitSteers(ctx context.Context) error {
	if d.work.Result.Stop != nil {
		return nil
	}
	waits, err := d.steerWaits(ctx, d.run)
	if waits && err == nil {
		return errSteerWaits
	}
	return err
}
