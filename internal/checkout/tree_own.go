package checkout

import (
	"context"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository"
)

// findOwn tells each node's own commits from its parent's, by the rules that the bot goes by.
func (t *tree) findOwn(ctx context.Context, nodes []*node) error {
	store := t.Git.Store()
	defer store.Close()
	// It writes only commits that are thrown away.
	replayer := repository.Replayer(store, git.Committer{Name: "harness", Email: "harness@noreply.invalid"})
	for _, n := range nodes {
		var err error
		switch {
		case n.kind == mergedPull:
		case n.parent == nil:
			n.own = n.history
		case n.commits[n.parent.head]:
			n.own = without(n.history, n.parent.commits)
		default:
			err = t.sortCommits(ctx, replayer, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sortCommits is for a node whose parent has moved.
func (t *tree) sortCommits(ctx context.Context, replayer *git.Replayer, n *node) error {
	commits, finals := t.unsettled(n)
	evidence, err := t.evidence(ctx, n, commits)
	if err != nil {
		return err
	}
	sorted := chain.Sort(evidence)
	var abandoned []git.Commit
	for i, s := range sorted {
		if s.Fate == chain.Abandoned {
			abandoned = append(abandoned, commits[i])
		}
	}
	// They may have been squashed. Of a merged pull request that was never fetched, only that can be assumed.
	squashed := n.parent.head == ""
	for i := 0; i < len(finals) && abandoned != nil && !squashed; i++ {
		squashed, err = replayer.AddsNothing(ctx, finals[i], git.Span{From: abandoned[0].FirstParent(), To: abandoned[len(abandoned)-1].ID})
		if err != nil {
			return err
		}
	}
	for i, s := range sorted {
		if s.Fate == chain.Inherited || s.Fate == chain.Abandoned && (squashed || isMerge(commits[i])) {
			continue
		}
		n.own = append(n.own, commits[i])
		if s.Fate != chain.Own {
			n.doubts = append(n.doubts, commits[i])
		}
	}
	return nil
}

// unsettled lists the commits of n that nothing below it has now, and the heads of all that is below it.
func (t *tree) unsettled(n *node) (commits []git.Commit, finals []string) {
	settled := map[string]bool{}
	for _, other := range t.nodes {
		if other.head != "" && (n.parent.standsOn(other) || other.kind == mergedPull && n.commits[other.head]) {
			finals = append(finals, other.head)
			maps.Copy(settled, other.commits)
		}
	}
	commits = without(n.history, settled)
	return commits[t.countFromBelow(n.parent, commits):], finals
}

// countFromBelow counts the first commits that parent had only from a branch below it. What became of those was settled when it was restacked.
func (t *tree) countFromBelow(parent *node, commits []git.Commit) int {
	// Only what the parent was seen to stand on counts.
	seen := slices.IndexFunc(commits, func(c git.Commit) bool { return parent.madeOrPushed(c.ID) })
	for i, commit := range slices.Backward(commits[:max(seen, 0)]) {
		if slices.ContainsFunc(t.nodes, func(other *node) bool { return !other.standsOn(parent) && other.madeOrPushed(commit.ID) }) {
			return i + 1
		}
	}
	return 0
}

func (n *node) madeOrPushed(id string) bool {
	return slices.Contains(n.published, id) || slices.ContainsFunc(n.reflog, func(e git.ReflogEntry) bool { return e.To == id && !e.Placed() })
}

func (t *tree) evidence(ctx context.Context, n *node, commits []git.Commit) (e chain.Evidence, err error) {
	formerHeads := slices.Clone(n.parent.published)
	for _, entry := range n.parent.reflog {
		formerHeads = append(formerHeads, entry.To)
	}
	final := without(n.parent.history, n.commits)
	const contextLines = 3
	patches, err := t.patchIDs(ctx, slices.Concat(commits, final), contextLines)
	describe := func(commit git.Commit) chain.Commit {
		c := restack.Describe(commit)
		c.Patch = patches[c.ID]
		return c
	}
	e.Commits, e.Final = slicesx.Map(commits, describe), slicesx.Map(final, describe)
	e.Had = append(slicesx.Filter(e.Commits, func(c chain.Commit) bool { return slices.Contains(formerHeads, c.ID) }), e.Final...)
	return e, err
}

// needsRestack reports whether n lacks the head that its base is to have, or has commits that are neither its own nor the base's.
func (t *tree) needsRestack(ctx context.Context, n *node) (bool, error) {
	base, inherited := n.base(), 0
	if base != nil {
		if !n.commits[base.next] {
			return true, nil
		}
		inherited = len(base.history)
	}
	if len(n.own)+inherited >= len(n.history) {
		return false, nil
	}
	if !hasMerge(n.history) {
		return true, nil
	}
	// A restack by a merge leaves the old commits in the history.
	for below := n.parent; below != base; below = below.parent {
		if below.kind == mergedPull && below.ended.Landed != "" {
			joined, err := t.holdsMerge(ctx, n, below.ended)
			return !joined, err
		}
	}
	return false, nil
}

// isMerged reports whether all that a branch has was merged with its pull request.
func (n *node) isMerged() bool {
	return len(n.own) == 0 && n.ended != nil && n.ended.State == forge.Merged && (len(n.history) > 0 || n.hasBeenAt(n.ended.Head))
}

// isClosed reports whether this very work had a pull request that was closed without merging.
func (n *node) isClosed() bool {
	return n.ended != nil && n.ended.State == forge.Closed && (n.commits[n.ended.Head] || slices.Contains(n.published, n.ended.Head) && n.remote != "")
}
