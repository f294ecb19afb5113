package restack

import (
	"context"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
)

// plan works out what to do with one chain. It writes commits to the mirror, and nothing else.
func (c *Chains) plan(ctx context.Context, root *graph.Node) (*graph.Plan, error) {
	plan := &graph.Plan{Below: c.endedParent(root), Unread: c.Branches.Rules.Unread}
	nodes := root.Walk()
	if verdict, detail := c.unplannable(root, len(nodes)); verdict != "" {
		step := c.newStep(root, nil)
		step.Verdict, step.Detail = verdict, detail
		if !graph.AllowsRetarget(verdict) {
			step.Retarget = ""
		}
		plan.Steps = []*graph.Step{step}
		return plan, nil
	}
	steps := map[*graph.Node]*graph.Step{}
	var diffs []diffPair
	for _, n := range nodes {
		step := c.newStep(n, steps[n.Parent])
		steps[n], plan.Steps = step, append(plan.Steps, step)
		p := planner{Chains: c, step: step, parent: steps[n.Parent]}
		err := p.decide(ctx)
		if err == nil {
			err = p.addCautions(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("plan %s: %w", n.PR.Link, err)
		}
		if step.Move != nil {
			diffs = append(diffs, p.diffPair())
		}
	}
	return plan, c.compareDiffs(ctx, diffs)
}

func (c *Chains) endedParent(root *graph.Node) []forge.Pull {
	if parents := c.Graph.Parents(root.PR); len(parents) > 0 && !parents[0].IsOpen() {
		return []forge.Pull{parents[0].Pull}
	}
	return nil
}

// unplannable returns what is wrong with a chain as a whole.
func (c *Chains) unplannable(root *graph.Node, size int) (graph.Verdict, string) {
	switch {
	case c.Snapshot.Misconfigured() != nil:
		return graph.Misconfigured, c.Snapshot.Misconfigured().Error()
	case root.Cycle:
		return graph.Cyclic, c.Graph[root.PR.Parent].Link
	case size > graph.MaxSize:
		return graph.TooLong, ""
	case c.Snapshot.Heads[root.Onto] == "":
		return graph.BaseGone, ""
	}
	return "", ""
}

func (c *Chains) newStep(n *graph.Node, parent *graph.Step) *graph.Step {
	step := &graph.Step{Node: n, Number: n.PR.Number, Due: graph.DueAfter(parent, n.PR.Due), Hold: n.Hold(c.Branches, c.queued[n.PR.Number])}
	step.Rules = c.Branches.RulesOf(n.PR.Branch)
	if n.Onto != n.PR.Base && graph.AllowsRetarget(step.Hold) && n.PR.Rejection == nil {
		step.Retarget = n.Onto
	}
	return step
}

// planner decides one step.
type planner struct {
	*Chains
	step, parent *graph.Step
	// onto is the head of the step's base, once the steps below it are done.
	onto string
}

func (p *planner) decide(ctx context.Context) error {
	step, pr := p.step, p.step.PR
	p.onto = p.Snapshot.Heads[step.Onto]
	if p.parentMoves() {
		p.onto = p.parent.Move.To
	}
	has, err := p.Repo.Obtain(ctx, pr.Head, pr.HeadRef)
	_, parent := p.Graph.Target(pr)
	switch {
	case err != nil:
		return err
	case !has:
		return fmt.Errorf("the forge does not yet serve its head %s", pr.Head)
	case p.onto == "":
		step.Verdict = graph.BaseGone
	case parent != nil && !parent.IsOpen():
		step.Verdict = graph.Orphaned
	case p.parent.Blocks(pr):
		step.Verdict = graph.Waiting
	case pr.Rejection != nil:
		step.Verdict = graph.Refused
	case step.Due == graph.NotDue && p.parent == nil && len(p.Graph.MergedParents(pr)) > 0:
		return p.checkStalePush(ctx)
	case step.Due == graph.NotDue:
		return p.leaveAsIs(ctx)
	default:
		return p.restack(ctx)
	}
	return nil
}

func (p *planner) parentMoves() bool { return p.parent != nil && p.parent.Move != nil }

// checkStalePush catches a push from a stale checkout, which brings a merged parent's commits back.
func (p *planner) checkStalePush(ctx context.Context) error {
	if moved := p.step.PR.Moved; moved != nil && moved.To == p.step.PR.Head && !moved.Undo {
		return p.leaveAsIs(ctx)
	}
	h, err := p.classify(ctx)
	if err != nil {
		return err
	}
	if stale, err := p.needsMove(ctx, h); stale || err != nil {
		p.step.Verdict = graph.Behind
		return err
	}
	return p.leaveAsIs(ctx)
}

// leaveAsIs decides the verdict of a step that pushes nothing.
func (p *planner) leaveAsIs(ctx context.Context) error {
	step := p.step
	step.Verdict = graph.UpToDate
	if step.PR.BaseHidden {
		step.Verdict = graph.RulesHidden
	}
	if dead := p.Graph[step.PR.DeadBase]; dead != nil {
		step.Verdict, step.Detail = graph.DeadBase, dead.Link
	}
	if step.Onto != step.PR.Base && step.Retarget == "" {
		step.Verdict = step.Hold // it stays aimed at a dead branch
	}
	if step.Verdict != graph.UpToDate {
		return nil
	}
	if p.parent == nil {
		return p.checkTrunk(ctx)
	}
	current, err := p.Repo.Mirror.Holds(ctx, step.PR.Head, p.onto)
	if !current {
		step.Verdict = graph.Behind
	}
	return err
}

// diffPair is a pull request's change before and after a move.
type diffPair struct {
	step          *graph.Step
	before, after git.Span
}

func (p *planner) diffPair() diffPair {
	move := p.step.Move
	return diffPair{p.step, git.Span{From: p.step.Upstream, To: move.From}, git.Span{From: p.onto, To: move.To}}
}

// compareDiffs ignores context lines, which a reviewer did not have to approve.
func (c *Chains) compareDiffs(ctx context.Context, pairs []diffPair) error {
	pairs = slices.DeleteFunc(pairs, func(pair diffPair) bool {
		return pair.step.Move.Dropped == nil && c.sameTree(ctx, pair.before.To, pair.after.To) && c.sameTree(ctx, pair.before.From, pair.after.From)
	})
	var spans []git.Span
	for _, pair := range pairs {
		spans = append(spans, pair.before, pair.after)
	}
	ids, err := c.Repo.Mirror.PatchIDs(ctx, spans, 0)
	for _, pair := range pairs {
		move := pair.step.Move
		move.DiffChanged = ids[pair.before.To] != ids[pair.after.To] || move.Dropped != nil
		if move.DiffChanged && !move.Absorbed && err == nil {
			if err := c.explain(ctx, pair); err != nil { // it only informs, so it holds no restack up
				zerolog.Ctx(ctx).Warn().Err(err).Int("pr", pair.step.Number).Msg("Cannot show how a restack changes the diff")
			}
		}
	}
	return err
}

// sameTree spares a comparison by git. It is false if a commit cannot be read.
func (c *Chains) sameTree(ctx context.Context, one, other string) bool {
	if one == "" {
		return false
	}
	a, errA := c.Repo.Mirror.ReadCommit(ctx, one)
	b, errB := c.Repo.Mirror.ReadCommit(ctx, other)
	return errA == nil && errB == nil && a.Tree == b.Tree
}
