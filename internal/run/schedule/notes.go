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
	"github.com/agentharness/agent-harness/internal/run/stack"
)

// notes keeps the descriptions of pull requests true to the work that they hold, and readies the bot's drafts.
type notes struct {
	scope
	pulls  PullReader
	author Author
}

// edit changes a description, if change says that it applies.
func (n notes) edit(ctx context.Context, number int, change func(body string) (string, bool)) error {
	pull, err := n.pulls.Pull(ctx, number)
	body, applies := change(pull.Body)
	if err != nil || !applies || body == pull.Body {
		return err
	}
	return n.author.SetBody(ctx, number, body)
}

func (n notes) followParent(ctx context.Context, r *run.Run) (err error) {
	on, held := stack.WaitsFor(r, n.chains.Graph)
	switch {
	case held && on == r.Layer.On:
		return nil
	case held:
		err = n.edit(ctx, r.Pull.Number, func(body string) (string, bool) {
			body, noted := render.WithoutDependsOn(body) // a person may have taken the note out
			return render.DependsOn(n.chains.Graph[on].Pull) + "\n\n" + body, noted
		})
	case n.chains.Graph[r.Pull.Number] != nil: // otherwise it ended long ago
		err = n.ready(ctx, r.Pull.Number, render.WithoutDependsOn)
	}
	if err := ignorePermanent(ctx, r, err); err != nil {
		return err
	}
	r.Layer.On, r.Layer.Held = on, held
	return n.lease.SaveRun(ctx, r)
}

// ready drops the note last. Without it, a draft is a person's doing.
func (n notes) ready(ctx context.Context, number int, withoutNote func(body string) (string, bool)) error {
	pull, err := n.pulls.Pull(ctx, number)
	body, noted := withoutNote(pull.Body)
	if err != nil || !noted {
		return err
	}
	if pull.Draft && pull.State == forge.Open {
		if err := n.author.SetDraft(ctx, pull.Number, false); err != nil {
			return err
		}
	}
	return n.author.SetBody(ctx, pull.Number, body)
}

// describeLaterPhases adds to a pull request's body what was pushed after it was opened.
func (n notes) describeLaterPhases(ctx context.Context, r *run.Run) error {
	marker, text := render.LaterPhases(r)
	if text == "" {
		return nil
	}
	return ignorePermanent(ctx, r, n.edit(ctx, r.Pull.Number, func(body string) (string, bool) {
		return body + "\n\n" + text, !strings.Contains(body, marker)
	}))
}

// followChangedTests looks at the pull requests below the run's too, to which a split can move the change.
func (n notes) followChangedTests(ctx context.Context, r *run.Run) error {
	prs, noted := n.chains.Graph, &r.TestNotes
	holder := prs[cmp.Or(noted.Holder, r.Pull.Number)]
	if holder != nil && holder.State == forge.Merged {
		_, holder = prs.Target(holder)
	}
	if holder == nil { // it has reached a trunk, or was closed long ago
		noted.Ended = true
		return n.lease.SaveRun(ctx, r)
	}
	seen := map[int]string{}
	for p := holder; p != nil && p.IsOpen() && seen[p.Number] == ""; _, p = prs.Target(p) {
		seen[p.Number] = p.Head
		if noted.Seen[p.Number] != p.Head {
			if err := ignorePermanent(ctx, r, n.updateTestsNote(ctx, r, p, p == holder)); err != nil {
				return err
			}
		}
	}
	if maps.Equal(seen, noted.Seen) {
		return nil
	}
	noted.Seen, noted.Holder = seen, holder.Number
	return n.lease.SaveRun(ctx, r)
}

func (n notes) updateTestsNote(ctx context.Context, r *run.Run, p *graph.PR, isHolder bool) error {
	var held []*run.Phase
	for i := range r.Phases {
		phase, gotWork := r.Phases[i], isHolder
		if r.Placement.Parts != nil && phase.ChangedTests != nil {
			phase.ChangedTests, gotWork = r.Placement.TestsOf(p.Number, isHolder)
		}
		holds, err := n.holdsTests(ctx, &phase, p.Pull, gotWork)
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
	return n.edit(ctx, p.Number, func(body string) (string, bool) { return render.WithChangedTests(body, r, held), true })
}

// holdsTests gives the pull request that got the work the benefit of no doubt: there, only a test that is as it was is no longer changed.
func (n notes) holdsTests(ctx context.Context, phase *run.Phase, pull forge.Pull, isHolder bool) (bool, error) {
	if !phase.Published || !phase.Verify.OnlyWithChangedTests() {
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
	return n.repo.Mirror.MergeBase(ctx, pull.Head, snapshot.Heads[pull.Base])
}
