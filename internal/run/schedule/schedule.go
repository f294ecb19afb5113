// Package schedule moves one repository's runs through their life, a pass at a time.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/publish"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/store"
)

// Policy is the operator's say in runs.
type Policy struct {
	// NoRunner says why no runner can ever take a job, if that is so.
	NoRunner error
	// DailyTokens caps all runs together, unless it is zero.
	DailyTokens int64
	// Site is the server's public address, to which comments link. It may be empty.
	Site string
	// RunsPerPerson caps one person's unfinished runs, unless it is zero.
	RunsPerPerson int
}

// Runs lasts for one pass.
type Runs struct {
	Policy Policy
	Data   datadir.Dir
	Lease  *store.Lease
	Forge  Forge
	Repo   *repository.Repository
	Chains *restack.Chains
	Board  *comment.Board
	// Ended is told once of each run whose end has been reported.
	Ended func(*run.Run)

	// Asker gave the command that is being carried out.
	Asker forge.User

	// AtWork is set once Report has met a run that will bring on another pass within seconds.
	AtWork bool

	// inSync is set when this pass has found no progress waiting.
	inSync bool
	// delays has the cause for each run, by id, that this pass could not take further.
	delays map[string]error
}

var errFork = refusal.New("This pull request comes from a fork, so the bot runs no agent on it and adds no commit to it. Push its branch to this repository first.")

// Head returns the head of a pull request's branch, if the bot may add commits to it.
func (s *Runs) Head(ctx context.Context, pull forge.Pull) (string, *repository.Snapshot, error) {
	if pull.Fork {
		return "", nil, errFork
	}
	snapshot, err := s.Repo.Snapshot(ctx)
	switch {
	case err != nil:
		return "", nil, err
	case pull.State != forge.Open:
		return "", nil, refusal.New(render.PullEnded(pull))
	case snapshot.Misconfigured() != nil:
		return "", nil, refusal.New(render.ConfigFault(snapshot.Misconfigured()))
	case snapshot.Heads[pull.Branch] == "":
		return "", nil, refusal.New(render.BranchGone(pull.Branch))
	case snapshot.IsTrunk(pull.Branch):
		return "", nil, refusal.New(render.Code(pull.Branch) + " is a trunk, and the bot never pushes to one.")
	}
	if err := s.Repo.CheckBranch(ctx, forge.ForRestack, pull.Branch, false); err != nil {
		return "", nil, err
	}
	return snapshot.Heads[pull.Branch], snapshot, nil
}

// Exists reports whether a command has started its run already.
func (s *Runs) Exists(ctx context.Context, conversation forge.Conversation, id string) (bool, error) {
	runs, err := s.Lease.RunsOf(ctx, conversation)
	return slices.ContainsFunc(runs, func(r *run.Run) bool { return r.ID == id }), err
}

// Add puts runs at the end of their branch's queue.
func (s *Runs) Add(ctx context.Context, runs ...*run.Run) error {
	if s.Policy.NoRunner != nil {
		return refusal.New(render.NoRunner(s.Policy.NoRunner))
	}
	for _, r := range runs {
		if r.Layer != nil { // its branch is checked when its turn comes
			continue
		}
		if err := s.Repo.CheckBranch(ctx, forge.ForAgentWork, r.Pull.Branch, false); err != nil {
			return err
		}
	}
	err := s.Lease.AddRuns(ctx, s.Asker, s.Policy.RunsPerPerson, runs...)
	if errors.Is(err, store.ErrTooManyRuns) {
		return refusal.New(render.TooManyRuns(s.Asker.Login, s.Policy.RunsPerPerson))
	}
	return err
}

// RequireRoom refuses as Add would, for a command that writes to the forge before it adds its runs.
func (s *Runs) RequireRoom(ctx context.Context) error { return s.Add(ctx) }

// Active lists the runs that have not ended, and that were asked for in a conversation or have opened it, oldest first.
func (s *Runs) Active(ctx context.Context, conversation forge.Conversation) ([]*run.Run, error) {
	runs, err := s.Lease.OpenRuns(ctx)
	return slices.DeleteFunc(runs, func(r *run.Run) bool { return r.State != run.Active || !r.Concerns(conversation) }), err
}

// Cancel stops a run. One that has a job ends when its runner has handed in its work.
func (s *Runs) Cancel(ctx context.Context, r *run.Run) error {
	if r.Job != "" {
		return s.Lease.StopJob(ctx, r.Job, job.Cancelled)
	}
	return s.stop(ctx, r, &job.Stop{Cause: job.Cancelled})
}

// ErrStopping means that a command has to wait for the end of a run that was cancelled. A later pass takes it up.
var ErrStopping = errors.New("a run is still stopping")

// AwaitStops returns ErrStopping while a runner has yet to hand in the work of a cancelled one among runs.
func (s *Runs) AwaitStops(ctx context.Context, runs []*run.Run) error {
	for _, r := range runs {
		if r.Job == "" {
			continue
		}
		if j, err := s.Lease.Job(ctx, r.Job); err != nil {
			return err
		} else if j.StopCause != "" {
			return cmp.Or(s.Lease.WakeBy(ctx, time.Now().Add(job.HeartbeatEvery)), ErrStopping)
		}
	}
	return nil
}

// stop ends a run that is between jobs, and keeps the work that it was to go on from.
func (s *Runs) stop(ctx context.Context, r *run.Run, stop *job.Stop) error {
	if r.Earlier == nil || r.Earlier.Branch != "" {
		r.End(stop)
		r.Kept, r.Supersedes = r.Earlier, nil
		return s.Lease.SaveRun(ctx, r)
	}
	publisher, err := s.publisher(ctx, r)
	if err == nil {
		err = publisher.Stop(ctx, r, *r.Earlier, stop)
	}
	if err != nil {
		return err
	}
	return s.Lease.SaveRun(ctx, r)
}

func (s *Runs) publisher(ctx context.Context, r *run.Run) (*publish.Publisher, error) {
	waiting, err := s.waitingFor(ctx, r)
	if err != nil {
		return nil, err
	}
	return s.publisherWith(ctx, waiting)
}

func (s *Runs) publisherWith(ctx context.Context, waiting func(*spec.Spec) error) (*publish.Publisher, error) {
	snapshot, err := s.Repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return &publish.Publisher{Git: s.Repo.Mirror, Config: snapshot.Config, By: s.Repo.By, Waiting: waiting, JoinLayer: s.joinLayer}, nil
}

func (s *Runs) site() kinds.Site {
	return kinds.Site{Repo: s.Repo, Chains: s.Chains, Board: s.Board, Reviews: s.Forge.Reviews, Save: s.Lease.SaveRun, UpdateGate: s.Lease.UpdateGate}
}

// onto returns the commit that a run's work goes on, when its branch is at head.
func (s *Runs) onto(ctx context.Context, r *run.Run, head string) (string, error) {
	if onto := kinds.Of(r).Onto; onto != nil {
		return onto(ctx, s.site(), r, head)
	}
	return head, nil
}

// place is where a run stands among the open ones.
type place struct {
	// ahead counts the active runs that it waits for.
	ahead int
	// lastOfStack is set for the last open layer of a stack.
	lastOfStack bool
}

// each calls step for each open run. One run's failure does not hold up the others.
func (s *Runs) each(ctx context.Context, step func(*run.Run, place) error) error {
	runs, err := s.Lease.OpenRuns(ctx)
	errs := []error{err}
	onBranch, active, last := map[string]int{}, map[string]bool{}, map[string]*run.Run{}
	for _, r := range runs {
		if r.Layer != nil {
			last[r.Layer.Stack] = r
		}
	}
	for _, r := range runs {
		at := place{ahead: onBranch[r.Pull.Branch], lastOfStack: r.Layer != nil && last[r.Layer.Stack] == r}
		if r.Unopened() && r.Layer.Below == nil {
			at.ahead += onBranch[r.Pull.Base]
		} else if r.Unopened() && slices.ContainsFunc(r.Layer.Below, func(id string) bool { return active[id] }) {
			at.ahead++
		}
		stepErr := step(r, at)
		if stepErr != nil {
			errs = append(errs, fmt.Errorf("run %s: %w", r.ID, stepErr))
			s.noteDelay(r, stepErr)
		}
		if r.State == run.Active || stepErr != nil {
			onBranch[r.Pull.Branch]++
			active[r.ID] = true
		}
	}
	return errors.Join(errs...)
}
