package restack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// How much of a patch is shown: in a reply, and in a chain comment, whose text is stored with the move.
const (
	replyDiffBytes = 36000
	moveDiffBytes  = 6000
)

// Compare tells how an open pull request's own diff has changed since a former head, whoever has restacked
// it since. It needs an Observe before it, and returns nil if that commit can no longer be had.
func (c *Chains) Compare(ctx context.Context, number int, former string) (*graph.Comparison, error) {
	n := c.Graph.Find(number)
	if n == nil {
		return nil, refusal.New("This pull request is not open.")
	}
	if c.Snapshot.Heads[n.Root().Onto] == "" {
		return nil, refusal.New("The branch " + render.Code(n.Root().Onto) + " no longer exists, so there is no diff.")
	}
	for at := n; at != nil; at = at.Parent {
		if _, err := c.Repo.HeadOf(ctx, at.PR.Pull); err != nil {
			return nil, err
		}
	}
	if has, err := c.Repo.Obtain(ctx, former, ""); !has {
		return nil, err
	}
	before, err := c.ownChange(ctx, n, former, c.parentsAt(n, former))
	if err != nil {
		return nil, err
	}
	after, err := c.ownChange(ctx, n, n.PR.Head, c.Graph.Ancestors(n))
	if err != nil {
		return nil, err
	}
	changes, err := c.changes(ctx, before.Span, after.Span, replyDiffBytes)
	isNew := func(commit chain.Commit) bool { return !slices.ContainsFunc(before.commits, commit.Alike) }
	return &graph.Comparison{Changes: changes, From: former, To: n.PR.Head, Stale: after.stale,
		SameCommits: len(after.commits) <= len(before.commits) && !slices.ContainsFunc(after.commits, isNew)}, err
}

// parentsAt lists the pull requests that n may have been built on when it had a former head.
// Those that it has left count only for a head from before its last change of base.
func (c *Chains) parentsAt(n *graph.Node, head string) []*graph.PR {
	parents := c.Graph.Ancestors(n)
	if n.PR.HadSinceRetarget(head) {
		return parents
	}
	for queue := []*graph.PR{n.PR}; len(queue) > 0; queue = queue[1:] {
		for _, parent := range c.Graph.Parents(queue[0]) {
			if parent != n.PR && !slices.Contains(parents, parent) {
				parents, queue = append(parents, parent), append(queue, parent)
			}
		}
	}
	return parents
}

// ownChange is the part of a head that is a pull request's own.
type ownChange struct {
	git.Span
	commits []chain.Commit
	// stale is set if it is built on commits that no parent has any longer.
	stale bool
}

// ownChange leaves out what a restack would drop, and what the parents once had.
func (c *Chains) ownChange(ctx context.Context, n *graph.Node, head string, parents []*graph.PR) (own ownChange, err error) {
	then, node := *n.PR, *n
	then.Head, then.Answer, node.PR = head, nil, &then
	h, err := (&planner{Chains: c, step: &graph.Step{Node: &node}}).classify(ctx)
	if err != nil {
		return own, err
	}
	others := slices.Concat([]string{h.trunk}, h.ancestorHeads, h.superseded)
	for _, commit := range h.sorted {
		if commit.Fate == chain.Inherited || slices.ContainsFunc(parents, func(parent *graph.PR) bool { return parent.OnceHad(commit.ID) }) {
			others, own.stale = append(others, commit.ID), true
		} else {
			own.commits = append(own.commits, commit.Commit)
		}
	}
	bases, err := c.Repo.Mirror.MergeBases(ctx, head, others...)
	if len(bases) == 0 {
		return own, cmp.Or(err, errUnrelated)
	}
	// A merge has put these behind the present head, so what it still has of them is its own.
	current := slices.DeleteFunc(slices.Clone(bases), func(id string) bool { return slices.Contains(h.superseded, id) })
	if head == n.PR.Head && len(current) > 0 {
		bases = current
	}
	own.To = head
	own.From, err = c.replayer.ClosestBase(ctx, head, bases)
	return own, err
}

var errUnrelated = refusal.New("This pull request has, or had, no commit in common with its base, so there is no diff to compare.")

func (c *Chains) changes(ctx context.Context, before, after git.Span, limit int) (changes graph.Changes, err error) {
	diff, err := c.replayer.Interdiff(ctx, before, after)
	if err != nil {
		return changes, err
	}
	changes.Conflicts = diff.Conflicts
	changes.Edits, err = c.show(ctx, diff.Edits, limit)
	if err == nil {
		changes.Shed, err = c.show(ctx, diff.Shed, moveDiffBytes)
	}
	if err != nil || changes.Edits.Total+changes.Shed.Total == 0 {
		return changes, err
	}
	changes.Before, err = c.fetchable(ctx, before)
	if err == nil {
		changes.After, err = c.fetchable(ctx, after)
	}
	return changes, err
}

// fetchable gives a span whose start a person gets by fetching its end. That of a joined base is only in the mirror.
func (c *Chains) fetchable(ctx context.Context, span git.Span) (graph.Range, error) {
	fork, err := c.Repo.Mirror.MergeBase(ctx, span.To, span.From)
	if fork == "" {
		return graph.Range{}, cmp.Or(err, errUnrelated)
	}
	return graph.Range{From: fork, To: span.To}, err
}

func (c *Chains) show(ctx context.Context, span git.Span, limit int) (graph.Diff, error) {
	shown, err := c.Repo.Mirror.Show(ctx, span, limit)
	diff := graph.Diff{Patch: strings.ToValidUTF8(shown.Patch, "\uFFFD"), Total: len(shown.Files)}
	slices.SortStableFunc(shown.Files, func(a, b git.FileStat) int { return cmp.Compare(b.Added+b.Removed, a.Added+a.Removed) })
	for _, file := range shown.Files[:min(len(shown.Files), render.MaxListed)] {
		file.Path = clip(file.Path)
		diff.Largest = append(diff.Largest, graph.DiffFile(file))
	}
	return diff, err
}

// explain gives a move whose patch is not the same the way in which that changed.
func (c *Chains) explain(ctx context.Context, pair diffPair) error {
	step, move := pair.step, pair.step.Move
	if step.ByMerge { // the span from its first commit would count what it has merged in
		own, err := c.ownChange(ctx, step.Node, move.From, c.Graph.Ancestors(step.Node))
		if err != nil {
			return err
		}
		pair.before = own.Span
		ids, err := c.Repo.Mirror.PatchIDs(ctx, []git.Span{pair.before, pair.after}, 0)
		move.DiffChanged = ids[pair.before.To] != ids[pair.after.To] || move.Dropped != nil || err != nil
		if !move.DiffChanged || err != nil {
			return err
		}
	}
	if pair.before.From == "" {
		return nil
	}
	changes, err := c.changes(ctx, pair.before, pair.after, moveDiffBytes)
	if err == nil {
		changes.Conflicts, move.Changes = remembered(changes.Conflicts), &changes
	}
	return err
}
