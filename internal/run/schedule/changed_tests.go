package schedule

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// NoteChangedTests has a pull request's description say that it is verified only with changed tests, for as long as it holds them.
func (s *Runs) NoteChangedTests(ctx context.Context) error {
	runs, err := s.Lease.WatchedRuns(ctx)
	errs := []error{err}
	for _, r := range runs {
		if r.NotesChangedTests() {
			errs = append(errs, s.followChangedTests(ctx, r))
		}
	}
	return errors.Join(errs...)
}

// followChangedTests looks at the pull requests below the run's too, to which a split can move the change.
func (s *Runs) followChangedTests(ctx context.Context, r *run.Run) error {
	prs, notes := s.Chains.Graph, &r.TestNotes
	holder := prs[cmp.Or(notes.Holder, r.Pull.Number)]
	if holder != nil && holder.State == forge.Merged {
		_, holder = prs.Target(holder)
	}
	if holder == nil { // it has reached a trunk, or was closed long ago
		notes.Ended = true
		return s.Lease.SaveRun(ctx, r)
	}
	seen := map[int]string{}
	for p := holder; p != nil && p.Live() && seen[p.Number] == ""; _, p = prs.Target(p) {
		seen[p.Number] = p.Head
		if notes.Seen[p.Number] != p.Head {
			if err := unlessFutile(ctx, r, s.renoteTests(ctx, r, p, p == holder)); err != nil {
				return err
			}
		}
	}
	if maps.Equal(seen, notes.Seen) {
		return nil
	}
	notes.Seen, notes.Holder = seen, holder.Number
	return s.Lease.SaveRun(ctx, r)
}

func (s *Runs) renoteTests(ctx context.Context, r *run.Run, p *graph.PR, isHolder bool) error {
	var held []*run.Phase
	for i := range r.Phases {
		holds, err := s.holdsTests(ctx, &r.Phases[i], p.Pull, isHolder)
		if err != nil {
			return err
		}
		if holds {
			held = append(held, &r.Phases[i])
		}
	}
	if held == nil && !isHolder && r.TestNotes.Seen[p.Number] == "" {
		return nil
	}
	pull, err := s.Forge.Pulls.Pull(ctx, p.Number)
	body := render.WithChangedTests(pull.Body, r, held)
	if err != nil || body == pull.Body {
		return err
	}
	return s.Forge.Author.SetBody(ctx, p.Number, body)
}

// holdsTests gives the pull request that got the work the benefit of no doubt: there, only a test that is as it was is no longer changed.
func (s *Runs) holdsTests(ctx context.Context, phase *run.Phase, pull forge.Pull, isHolder bool) (bool, error) {
	if !phase.Published || phase.ChangedTests == nil {
		return false, nil
	}
	fork, err := s.forkPoint(ctx, pull)
	if fork == "" || err != nil {
		return isHolder, err
	}
	for _, test := range phase.ChangedTests {
		versions, err := s.Repo.Mirror.Versions(ctx, test.Path, fork, pull.Head)
		if err != nil {
			return false, err
		}
		inDiff := versions[0] != versions[1]
		if inDiff && (versions[1] == test.New || isHolder && versions[1] != test.Old) || isHolder && test.Old == test.New {
			return true, nil
		}
	}
	return isHolder && phase.Verify.MoreAltered > 0, nil
}

// forkPoint is empty if a pull request's diff cannot be had.
func (s *Runs) forkPoint(ctx context.Context, pull forge.Pull) (string, error) {
	snapshot, err := s.Repo.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	has, err := s.Repo.Obtain(ctx, pull.Head, "")
	if !has || snapshot.Heads[pull.Base] == "" {
		return "", err
	}
	bases, err := s.Repo.Mirror.MergeBases(ctx, pull.Head, snapshot.Heads[pull.Base])
	if len(bases) == 0 {
		return "", err
	}
	return bases[0], err
}
