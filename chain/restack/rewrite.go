package restack

import (
	"context"
	"errors"
	"slices"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
)

// restack decides the step of a pull request that is due.
func (p *planner) restack(ctx context.Context) error {
	step := p.step
	h, err := p.classify(ctx)
	if err != nil {
		return err
	}
	if needed, err := p.needsMove(ctx, h); err != nil {
		return err
	} else if !needed {
		return p.leaveAsIs(ctx)
	}
	if step.Hold == "" && step.PR.Deferred && (p.parent != nil || !step.PR.ToLand) {
		step.Verdict = graph.Deferred
		return nil
	}
	work := p.selectCommits(h)
	step.Upstream = work.upstream()
	step.ByMerge = p.byMerge() || hasMerges(h.commits)
	ahead, err := p.isAhead(ctx, h)
	switch {
	case err != nil:
		return err
	case step.Hold != "":
		step.Verdict, step.Doubts = step.Hold, nil
	case step.Doubts != nil:
		step.Verdict = graph.InDoubt
	case ahead:
		step.Verdict = graph.Ahead
	default:
		err = p.move(ctx, work)
	}
	if err == nil && step.ByMerge && step.Move == nil {
		step.Bases, err = p.basesByHand(ctx, h, work)
	}
	return err
}

// isAhead reports whether a rebase would take trunk commits away that the pull request has and its parent lacks.
func (p *planner) isAhead(ctx context.Context, h *classified) (bool, error) {
	if p.parent == nil || p.step.ByMerge || len(h.commits) == 0 || slices.Contains(h.ancestorHeads, h.commits[0].FirstParent()) {
		return false, nil
	}
	fork, err := p.Repo.Mirror.MergeBase(ctx, p.step.PR.Head, h.trunk)
	if fork == "" {
		return false, err
	}
	held, err := p.Repo.Mirror.Holds(ctx, p.onto, fork)
	return !held, err
}

// basesByHand lists the last commits of the pull request that are not its own.
func (p *planner) basesByHand(ctx context.Context, h *classified, work *selection) ([]string, error) {
	settled := work.settled
	if work.rescued != nil {
		settled = h.ancestorHeads
	}
	return p.Repo.Mirror.MergeBases(ctx, work.head, append(slices.Clone(settled), p.step.Upstream, p.onto)...)
}

func (p *planner) needsMove(ctx context.Context, h *classified) (bool, error) {
	if p.parentMoves() {
		return true, nil
	}
	head := p.step.PR.Head
	if p.step.Due == graph.FollowTrunk || p.step.Due == graph.FollowParent && p.parent != nil {
		if current, err := p.Repo.Mirror.Holds(ctx, head, p.onto); !current {
			return true, err
		}
	}
	if !h.allOwn() || len(h.commits) == 0 {
		return true, nil
	}
	if hasMerges(h.commits) {
		if merged, err := p.mergedItsBaseIn(ctx, h); merged || err != nil {
			return false, err
		}
	}
	lacking, err := p.Repo.Mirror.Log(ctx, []string{head}, append([]string{p.onto, h.trunk}, h.superseded...)...)
	return len(lacking) > len(h.commits), err
}

// mergedItsBaseIn reports whether a merge commit has done the restack already.
func (p *planner) mergedItsBaseIn(ctx context.Context, h *classified) (bool, error) {
	head := p.step.PR.Head
	if current, err := p.Repo.Mirror.Holds(ctx, head, p.onto); current || err != nil || p.parent != nil {
		return current, err
	}
	for _, ancestor := range h.ancestors {
		if ancestor.State == forge.Merged && ancestor.Base == p.step.Onto {
			if held, err := p.Repo.Holds(ctx, head, ancestor.Landed); !held {
				return false, err
			}
		}
	}
	return true, nil
}

// selection is a history split into what goes and what stays.
type selection struct {
	head string
	// settled are commits whose ancestors the new base accounts for.
	settled []string
	// rescued stay although they lie below something settled, or differ from the parent's only in part.
	rescued []git.Pick
	own     []git.Commit
	// kept and dropped were in doubt, until a person answered.
	kept, dropped []chain.Commit
	// unclear is a kept commit that cannot be told apart from the parent's work in it.
	unclear *git.ConflictError
	linear  bool
}

// upstream is where the commits that stay begin.
func (d *selection) upstream() string {
	switch {
	case d.rescued != nil:
		return d.rescued[0].FirstParent()
	case d.own != nil:
		return d.own[0].FirstParent()
	}
	return d.head
}

// selectCommits applies a person's answer, and leaves the doubts that remain in the step.
func (p *planner) selectCommits(h *classified) *selection {
	d := &selection{head: p.step.PR.Head, settled: slices.Clone(h.ancestorHeads), linear: !hasMerges(h.commits)}
	if p.byMerge() { // a merge has put these behind it, and as bases they could only conflict with the trunk's squash of them
		d.settled = slices.DeleteFunc(d.settled, func(id string) bool { return slices.Contains(h.superseded, id) })
	} else {
		d.settled = append(d.settled, h.superseded...)
	}
	buried := map[string]bool{}
	for i, s := range slices.Backward(h.sorted) {
		pick := git.Pick{Commit: h.commits[i]}
		switch {
		case s.Fate == chain.Own && !buried[s.ID]:
			d.own = slices.Insert(d.own, 0, pick.Commit)
			continue
		case s.Fate == chain.Inherited:
		case s.Fate == chain.Own:
			d.rescued = slices.Insert(d.rescued, 0, pick)
		case !p.step.PR.Answered(s.ID):
			p.step.Doubts = slices.Insert(p.step.Doubts, 0, s.Commit)
			d.rescued = slices.Insert(d.rescued, 0, pick)
		case p.step.PR.Answer.Keep:
			pick.Against = h.originals[s.ID].id
			if h.originals[s.ID].unclear != nil {
				d.unclear = &git.ConflictError{Commit: pick.Commit, Files: h.originals[s.ID].unclear}
			}
			d.kept = slices.Insert(d.kept, 0, s.Commit)
			d.rescued = slices.Insert(d.rescued, 0, pick)
		default:
			d.dropped = slices.Insert(d.dropped, 0, s.Commit)
		}
		if !buried[s.ID] {
			d.settled = append(d.settled, s.ID)
		}
		for _, parent := range s.Parents {
			buried[parent] = true
		}
	}
	return d
}

func (p *planner) move(ctx context.Context, work *selection) error {
	step := p.step
	if barred, err := p.checkCommitRules(ctx, p.toWrite(work.own)); barred || err != nil {
		return err // before a conflict, which it would be no use to resolve
	}
	done, err := p.replay(ctx, work)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		step.Verdict, step.Conflicts, step.Culprit = graph.Conflict, conflict.Files, Describe(conflict.Commit)
		return nil
	}
	if err != nil {
		return err
	}
	barred, err := p.checkCommitRules(ctx, done.Copies)
	switch {
	case barred || err != nil:
		return err
	case done.Head == p.onto:
		step.Verdict = graph.Emptied
	default:
		step.Verdict, step.Copies = graph.Moves, describe(done.Copies...)
		step.Move = &graph.Move{Batch: p.batch, From: work.head, To: done.Head, Onto: step.Onto, Merged: p.byMerge(),
			Kept: work.kept, Dropped: work.dropped, Emptied: describe(done.Emptied...)}
		if step.Move.Merged && (p.parent == nil || p.parentMoves() && !p.parent.Move.Merged) {
			step.Move.Superseded = work.settled
		} else if step.Move.Merged {
			step.Move.Superseded = slices.DeleteFunc(slices.Clone(work.settled), func(id string) bool { return id == p.parent.PR.Head })
		}
	}
	return nil
}

func (p *planner) replay(ctx context.Context, work *selection) (git.Replayed, error) {
	if p.resolved.fits(p) {
		return p.resolved.done, nil
	}
	if work.unclear != nil {
		return git.Replayed{}, work.unclear
	}
	if work.linear && !p.byMerge() {
		return p.replayer.Replay(ctx, p.onto, append(work.rescued, git.Picks(work.own)...))
	}
	first, err := p.replayer.Replay(ctx, p.onto, work.rescued)
	if err != nil {
		return first, err
	}
	if p.byMerge() {
		return p.replayer.MergeIn(ctx, git.Sides{Onto: p.onto, Head: work.head}, first.Head, work.settled, p.mergeMessage())
	}
	rest, err := p.replayer.Transplant(ctx, first.Head, work.settled, work.own)
	return git.Replayed{Head: rest.Head, Copies: append(first.Copies, rest.Copies...), Emptied: append(first.Emptied, rest.Emptied...)}, err
}

func (p *planner) mergeMessage() string {
	return p.signed(render.MergeMessage(p.step.Onto, p.step.PR.Branch))
}
