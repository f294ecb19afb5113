package checkout

import (
	"cmp"
	"slices"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Git does not record what a branch stands on. So each commit that has been some branch's head
// is given to the branch with the best claim, and a branch's parent is the owner of its highest commit that is another's.

// claim is why a commit may be a branch's own. A greater one is the better.
type claim int

const (
	noClaim       claim = iota
	formerHead          // it was the head once
	madeThere           // it was committed on the branch
	plainHead           // it is the head
	pushedHead          // it is the head of a branch that the remote has too
	proposedBelow       // it was the head of the open pull request, and is still held
	rewritten           // it was the head, and the branch has another version of it
	madeHead            // it was committed on the branch, and is the head
	proposedHead        // it is the head of a branch with an open pull request
	mergedHead          // it was a head of a pull request that has merged
)

// claims rates each commit that the branch has had as its head. wanted has those that any branch holds.
func (n *node) claims(wanted map[string]git.Commit) map[string]claim {
	claims := map[string]claim{}
	raise := func(id string, to claim, applies bool) {
		if _, isWanted := wanted[id]; isWanted && applies {
			claims[id] = max(claims[id], to)
		}
	}
	former := func(id string) {
		raise(id, formerHead, true)
		raise(id, rewritten, !n.commits[id] && n.hasVersionOf(wanted[id]))
	}
	for _, id := range n.published {
		former(id)
		raise(id, proposedBelow, n.pull != nil && n.commits[id])
		raise(id, mergedHead, n.kind == mergedPull)
	}
	for i, entry := range n.reflog {
		// Where a branch was started is its parent's, unless it went on to amend that.
		if !entry.Placed() {
			former(entry.To)
		}
		raise(entry.To, rewritten, i > 0 && n.reflog[i-1].Amended() && !n.commits[entry.To])
		raise(entry.To, madeThere, entry.Committed())
		raise(entry.To, madeHead, entry.Committed() && entry.To == n.head)
	}
	raise(n.head, plainHead, true)
	raise(n.head, pushedHead, n.remote != "")
	raise(n.head, proposedHead, n.pull != nil)
	return claims
}

func (n *node) hasVersionOf(commit git.Commit) bool {
	return slices.ContainsFunc(n.described, restack.Describe(commit).Alike)
}

// edge is a possible parent. depth counts the child's commits up to the highest that tells of it.
type edge struct {
	child, parent *node
	depth         int
}

// link gives each node its parent, if that is not a trunk. It does no I/O.
func link(nodes []*node, current string) {
	for _, n := range nodes {
		n.backup = n.isBackup(nodes)
	}
	owners := ownersOf(nodes, current)
	var edges, hints []edge
	for _, n := range nodes {
		if n.kind == mergedPull {
			n.parent = byUpstream(nodes, n.ended.Base)
			if n.parent.standsOn(n) {
				n.parent = nil
			}
			continue
		}
		edges = append(edges, n.edges(owners)...)
		for _, other := range nodes {
			if depth := n.hintedDepth(other); depth > 0 {
				hints = append(hints, edge{n, other, depth})
			}
		}
	}
	// Two branches can each hold a commit of the other. The higher commit tells which stands on which.
	edges = append(edges, hints...)
	slices.SortStableFunc(edges, func(a, b edge) int { return b.depth - a.depth })
	for _, t := range edges {
		if t.child.parent == nil && !t.parent.standsOn(t.child) {
			t.child.parent = t.parent
		}
	}
}

// edges keeps to first parents unless n has a pull request: a branch that others are merged into to try them together stands on none.
func (n *node) edges(owners map[string]*node) (edges []edge) {
	next := n.head
	for i, commit := range slices.Backward(n.history) {
		if commit.ID == next {
			next = commit.FirstParent()
		} else if n.pull == nil {
			continue
		}
		if owner := owners[commit.ID]; owner != nil && owner != n {
			edges = append(edges, edge{n, owner, i + 1})
		}
	}
	return edges
}

func ownersOf(nodes []*node, current string) map[string]*node {
	wanted := map[string]git.Commit{}
	for _, n := range nodes {
		for _, commit := range n.history {
			wanted[commit.ID] = commit
		}
	}
	// Between equal claims, the lower branch wins, and then the one that the user is on.
	away := func(n *node) int {
		if n.name == current {
			return 0
		}
		return 1
	}
	owners, best := map[string]*node{}, map[string]claim{}
	for _, n := range slices.SortedStableFunc(slices.Values(nodes), func(a, b *node) int { return cmp.Or(len(a.history)-len(b.history), away(a)-away(b)) }) {
		if n.backup {
			continue
		}
		for id, rating := range n.claims(wanted) {
			if rating > best[id] {
				owners[id], best[id] = n, rating
			}
		}
	}
	return owners
}

// hintedDepth finds a parent whose head is in no reflog, or of whose commits n has only copies. That takes
// a hint: it is the base of n's pull request, n was once at its head, or it is n's own merged pull request.
func (n *node) hintedDepth(parent *node) int {
	hinted := parent.kind == mergedPull && n.ended == parent.ended && !n.pastMerge
	wasThere := parent.kind == localBranch && !n.commits[parent.head] && len(parent.history) > 0 && n.hasVersionOf(parent.history[len(parent.history)-1]) &&
		slices.ContainsFunc(n.reflog, func(e git.ReflogEntry) bool { return e.To == parent.head && e.Placed() })
	if parent == n || parent.backup || !hinted && !wasThere && (n.pull == nil || n.pull.Base != parent.upstream) {
		return 0
	}
	for i, commit := range slices.Backward(n.described) {
		if slices.ContainsFunc(parent.described, func(c chain.Commit) bool { return c.Alike(commit) }) {
			return i + 1
		}
	}
	return 0
}

// standsOn reports whether other is n or below it.
func (n *node) standsOn(other *node) bool {
	for ; n != nil; n = n.parent {
		if n == other {
			return true
		}
	}
	return false
}

// byUpstream finds a node by its name at the remote. Branches come before merged pull requests.
func byUpstream(nodes []*node, upstream string) *node {
	return slicesx.Find(nodes, func(n *node) bool { return n.upstream == upstream })
}
