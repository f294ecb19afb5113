package schedule

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// notes keeps the descriptions of pull requests true to the work that they hold.
type notes struct {
	scope
	pulls  PullReader
	author Author
}

// describeLaterPhases adds to a pull request's body what was pushed after it was opened.
func (n notes) describeLaterPhases(ctx context.Context, r *run.Run) error {
	marker, text := render.LaterPhases(r)
	if text == "" {
		return nil
	}
	pull, err := n.pulls.Pull(ctx, r.Pull.Number)
	if err != nil || strings.Contains(pull.Body, marker) {
		return unlessFutile(ctx, r, err)
	}
	return unlessFutile(ctx, r, n.author.SetBody(ctx, pull.Number, pull.Body+"\n\n"+text))
}

// followChangedTests looks at the pull requests below the run's too, to which a split can move the change.
func (n notes) followChangedTests(ctx context.Context, r *run.Run) error {
	prs, told := n.chains.Graph, &r.TestNotes
	holder := prs[cmp.Or(told.Holder, r.Pull.Number)]
	if holder != nil && holder.State == forge.Merged {
		_, holder = prs.Target(holder)
	}
	if holder == nil { // it has reached a trunk, or was closed long ago
		told.Ended = true
		return n.lease.SaveRun(ctx, r)
	}
	seen := map[int]string{}
	for p := holder; p != nil && p.IsOpen() && seen[p.Number] == ""; _, p = prs.Target(p) {
		seen[p.Number] = p.Head
		if told.Seen[p.Number] != p.Head {
			if err := unlessFutile(ctx, r, n.renoteTests(ctx, r, p, p == holder)); err != nil {
				return err
			}
		}
	}
	if maps.Equal(seen, told.Seen) {
		return nil
	}
	told.Seen, told.Holder = seen, holder.Number
	return n.lease.SaveRun(ctx, r)
}

func (n notes) renoteTests(ctx context.Context, r *run.Run, p *graph.PR, isHolder bool) error {
	var held []*run.Phase
	for i := range r.Phases {
		holds, err := n.holdsTests(ctx, &r.Phases[i], p.Pull, isHolder)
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
	pull, err := n.pulls.Pull(ctx, p.Number)
	body := render.WithChangedTests(pull.Body, r, held)
	if err != nil || body == pull.Body {
		return err
	}
	return n.author.SetBody(ctx, p.Number, body)
}

// holdsTests gives the pull request that got the work the benefit of no doubt: there, only a test that is as it was is no longer changed.
func (n notes) holdsTests(ctx context.Context, phase *run.Phase, pull forge.Pull, isHolder bool) (bool, error) {
	if !phase.Published || phase.ChangedTests == nil {
		return false, nil
	}
	fork, err := n.forkPoint(ctx, pull)
	if fork == "" || err != nil {
		return isHolder, err
	}
	for _, test := range phase.ChangedTests {
		versions, err := n.repo.Mirror.Versions(ctx, test.Path, fork, pull.Head)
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
func (n notes) forkPoint(ctx context.Context, pull forge.Pull) (string, error) {
	snapshot, err := n.repo.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	has, err := n.repo.Obtain(ctx, pull.Head, "")
	if !has || snapshot.Heads[pull.Base] == "" {
		return "", err
	}
	bases, err := n.repo.Mirror.MergeBases(ctx, pull.Head, snapshot.Heads[pull.Base])
	if len(bases) == 0 {
		return "", err
	}
	return bases[0], err
}
