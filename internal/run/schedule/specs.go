package schedule

import (
	"context"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/publish"
	"github.com/agentharness/agent-harness/internal/run/stack"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Specs reads the specs of pull requests, and commits their progress.
type Specs struct{ scope }

// Load loads the spec that someone means on a pull request whose branch is at head.
func (s Specs) Load(ctx context.Context, pull forge.Pull, head string, hints spec.Hints) (*spec.Spec, error) {
	hints, snapshot, err := s.hints(ctx, pull, head, hints)
	if err != nil {
		return nil, err
	}
	return spec.LoadChosen(s.repo.Mirror.FS(ctx, head), snapshot.Config.Branches, hints)
}

// hints adds what a pull request tells of the spec that is meant.
func (s Specs) hints(ctx context.Context, pull forge.Pull, head string, hints spec.Hints) (spec.Hints, *repository.Snapshot, error) {
	snapshot, err := s.repo.Snapshot(ctx)
	if err != nil {
		return hints, nil, err
	}
	hints.Branch = pull.Branch
	if base := snapshot.Heads[pull.Base]; base != "" {
		var fork string
		fork, err = s.repo.Mirror.MergeBase(ctx, head, base)
		if fork != "" {
			hints.ChangedPaths, err = s.repo.Mirror.ChangedPaths(ctx, git.Span{From: fork, To: head})
		}
	}
	return hints, snapshot, err
}

// Waiting returns the edit that adds to a spec what has happened without a
// commit: merges, retargets and blocked tasks. It is derived each time from
// what is stored anyway, so nothing can be lost or written twice.
func (s Specs) Waiting(ctx context.Context, pull forge.Pull) (func(*spec.Spec) error, error) {
	runs, err := s.lease.BlockedRunsOf(ctx, pull.Conversation())
	return s.waiting(slices.DeleteFunc(runs, func(r *run.Run) bool { return r.Layer != nil }), pull), err
}

// waitingFor gives a layer only its own earlier attempts, and records the pull request that it is built on.
func (s Specs) waitingFor(ctx context.Context, r *run.Run) (func(*spec.Spec) error, error) {
	if r.Layer == nil {
		return s.Waiting(ctx, r.Pull)
	}
	runs, err := s.lease.BlockedRunsOf(ctx, r.Conversation())
	waiting := s.waiting(slices.DeleteFunc(runs, func(other *run.Run) bool { return other.Pull.Branch != r.Pull.Branch }), r.Pull)
	return func(target *spec.Spec) error {
		if parent := s.chains.Graph[r.Layer.On]; parent != nil {
			target.TrackPulls(parent.Pull)
		}
		return waiting(target)
	}, err
}

func (s Specs) waiting(runs []*run.Run, pull forge.Pull) func(*spec.Spec) error {
	return func(target *spec.Spec) error {
		if err := s.trackPulls(target, pull); err != nil {
			return err
		}
		return kinds.RecordBlocked(target, runs...)
	}
}

func (s Specs) trackPulls(target *spec.Spec, pull forge.Pull) error {
	prs := s.chains.Graph
	target.MarkPullsUnknown(func(number int) bool { return prs[number] == nil })
	listed := target.State().PullRequests
	var earlier, now []forge.Pull
	for _, p := range prs.All() {
		isListed := slices.ContainsFunc(listed, func(entry spec.PullRequest) bool { return entry.Number == p.Number })
		if !isListed && p.Number != pull.Number && !s.belongs(p, target.Folder) {
			continue
		}
		now = append(now, p.Pull)
		first := p.Pull
		if merged := prs.MergedParents(p); !isListed && len(merged) > 0 {
			first.Base = merged[0].Branch // so that it is seen to depend on that one
		}
		earlier = append(earlier, first)
		if err := restack.Journal(target, p); err != nil {
			return err
		}
	}
	target.TrackPulls(earlier...)
	target.TrackPulls(append(now, pull)...)
	return nil
}

func (s Specs) belongs(p *graph.PR, folder spec.Folder) bool {
	snapshot := s.repo.Fetched()
	return snapshot != nil && !p.Fork && folder.Owns(snapshot.Config.Branches, p.Branch)
}

// openPulls lists a spec's open pull requests, as last observed.
func (s Specs) openPulls(pull forge.Pull, folder spec.Folder) []spec.ForgePull {
	var pulls []spec.ForgePull
	if pull.Number != 0 {
		pulls = append(pulls, spec.ForgePull{Pull: pull})
	}
	for _, p := range s.chains.Graph.All() {
		if p.State == forge.Open && p.Number != pull.Number && s.belongs(p, folder) {
			pulls = append(pulls, spec.ForgePull{Pull: p.Pull})
		}
	}
	return pulls
}

// Commit pushes the waiting progress and an edit of a spec to a pull request
// whose branch is at head. It returns nil if there was nothing to record.
func (s Specs) Commit(ctx context.Context, pull forge.Pull, head string, folder spec.Folder, message string, edit func(*spec.Spec) error) (*git.Commit, error) {
	waiting, err := s.Waiting(ctx, pull)
	if err != nil {
		return nil, err
	}
	publisher, err := s.publisherWith(ctx, waiting)
	if err != nil {
		return nil, err
	}
	commit, err := publisher.Progress(ctx, head, folder, message, edit)
	if commit == nil {
		return nil, err
	}
	if err := s.repo.PushProgress(ctx, git.Update{Branch: pull.Branch, From: head, To: commit.ID}); err != nil {
		return nil, err
	}
	return commit, s.chains.NoteProgress(ctx, pull, commit.ID)
}

// RequireWorksOn refuses a pull request that has nothing to do with a spec.
func (s Specs) RequireWorksOn(ctx context.Context, pull forge.Pull, head string, target *spec.Spec) error {
	hints, snapshot, err := s.hints(ctx, pull, head, spec.Hints{})
	if err != nil || target.WorksOn(snapshot.Config.Branches, pull.Branch, hints.ChangedPaths) {
		return err
	}
	runs, err := s.lease.RunsOf(ctx, pull.Conversation())
	if err != nil || slices.ContainsFunc(runs, func(r *run.Run) bool { return r.Request.Spec == target.Path }) {
		return err
	}
	return target.WrongBranch(snapshot.Config.Branches, pull.Branch, slices.Collect(maps.Keys(snapshot.Heads)))
}

// Sync pushes the waiting progress alone.
func (s Specs) Sync(ctx context.Context, pull forge.Pull, head string, folder spec.Folder) (*git.Commit, error) {
	return s.Commit(ctx, pull, head, folder, "Bring progress up to date", func(*spec.Spec) error { return nil })
}

func (s Specs) publisher(ctx context.Context, r *run.Run) (*publish.Publisher, error) {
	waiting, err := s.waitingFor(ctx, r)
	if err != nil {
		return nil, err
	}
	return s.publisherWith(ctx, waiting)
}

func (s Specs) publisherWith(ctx context.Context, waiting func(*spec.Spec) error) (*publish.Publisher, error) {
	snapshot, err := s.repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return &publish.Publisher{Git: s.repo.Mirror, Config: snapshot.Config, By: s.repo.By, PinRefs: s.repo.PinRefs, Waiting: waiting, JoinLayer: s.joinLayer}, nil
}

func (s Specs) joinLayer(ctx context.Context, r *run.Run) (bool, error) {
	layers, err := stackOf(ctx, s.lease, r)
	return stack.JoinNext(r, layers), err
}
