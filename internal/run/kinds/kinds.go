package kinds

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

// Recipe is all that sets one kind of run apart. Only Job is required. Each
// step may edit the run, and must be safe to repeat. A refusal from Onto, Job
// or Push ends the run, with its text as the cause.
//
// For a kind that is one prompt, answerRecipe and changeRecipe fill in the rest.
type Recipe struct {
	// ReadOnly makes the answer to the job's one task the run's result. Nothing is set up, checked or pushed.
	ReadOnly bool
	// Onto returns the commit that the work goes on, if that is not head, the branch's.
	// It is asked before each job and after it.
	Onto func(ctx context.Context, site Site, r *run.Run, head string) (string, error)
	// Job makes the current phase's job, or nil if nothing is left to do in it.
	Job func(context.Context, Input) (*job.Job, error)
	// Spec loads the run's spec for its briefing. Without it, that has the spec which the branch works on, if any.
	Spec func(context.Context, Input) (*spec.Spec, error)
	// QuotesThreads says that Job picks and quotes the review threads itself.
	QuotesThreads bool
	// Check may stop work that has passed all other checks.
	Check func(context.Context, *git.Repo, *run.Run, run.Work) (*job.Stop, error)
	// Adopt makes of that work the commits to publish. With ErrAgain, another job goes on from the work.
	Adopt func(context.Context, *git.Repo, git.Committer, *run.Run, run.Work) (run.Work, *job.Stop, error)
	// Record writes what became of a phase into the run's spec. Without it, the run has no spec.
	Record func(s *spec.Spec, r *run.Run, phase *run.Phase, blocked string, at time.Time) error
	// Push takes the place of adding r.Pushing to the branch. It leaves the branch's new head there.
	Push func(context.Context, Site, *run.Run) error
	// Finish follows the run's end, however it ended, and comes before its last comment.
	Finish func(context.Context, Site, *run.Run) error
	// PostsQuestion gives an agent's question a comment of its own on a pull request too. On an issue, it always has one.
	PostsQuestion bool
	// Wording has what its comment and its pull request say differently.
	Wording render.Wording
	// SpecFile names the file of its spec that git must not ignore.
	SpecFile func(*spec.Spec) string
}

// ErrAgain sends work back to the agent.
var ErrAgain = errors.New("the work must be mended")

// Site is what a recipe can reach on a server, for the length of one pass. A checkout gives only UpdateGate, to Finish.
type Site struct {
	Repo    *repository.Repository
	Chains  *restack.Chains
	Board   *comment.Board
	Reviews Reviews
	// Save stores a run at once, as the intent of a write to the forge.
	Save func(context.Context, *run.Run) error
	// UpdateGate stores a change to the gate of the mission in a spec folder.
	UpdateGate func(ctx context.Context, spec string, change func(*mission.Gate)) error
}

// recipes lists every kind of run.
var recipes = map[run.Kind]Recipe{
	Ask:     askRecipe,
	Do:      doRecipe,
	Fix:     fixRecipe,
	Plan:    planRecipe,
	Resolve: resolveRecipe,
	Tasks:   taskRecipe,
}

// Of returns the recipe of a run.
func Of(r *run.Run) Recipe { return recipes[r.Kind] }

// Kinds lists the kinds of run.
func Kinds() []run.Kind { return slices.Sorted(maps.Keys(recipes)) }

// New returns an active run with one phase, which has no tasks yet. Every run but a retry begins here.
func New(id string, kind run.Kind, pull forge.Pull, request run.Request) *run.Run {
	return &run.Run{ID: id, Kind: kind, ReadOnly: recipes[kind].ReadOnly, Pull: pull, Request: request,
		State: run.Active, CreatedAt: time.Now().UTC(), Phases: []run.Phase{{}}}
}

// RecordBlocked marks the tasks of a spec at which runs were blocked.
func RecordBlocked(s *spec.Spec, runs ...*run.Run) error {
	for _, r := range runs {
		record := Of(r).Record
		if record != nil && r.State == run.Blocked && r.Request.Spec == s.Path && r.Current() != nil {
			if err := record(s, r, r.Current(), render.BlockedReason(r), r.EndedAt); err != nil {
				return err
			}
		}
	}
	return nil
}

// Details reads what a recipe keeps in its run.
func Details[T any](r *run.Run) (details T, err error) {
	if r.Details != nil {
		err = json.Unmarshal(r.Details, &details)
	}
	return details, err
}

// SetDetails replaces what a recipe keeps in its run.
func SetDetails[T any](r *run.Run, details T) (err error) {
	r.Details, err = json.Marshal(details)
	return err
}
