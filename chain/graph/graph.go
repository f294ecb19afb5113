package graph

import (
	"maps"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Graph is one repository's pull requests, by number.
type Graph map[int]*PR

// All lists the PRs in order of number.
func (g Graph) All() []*PR {
	prs := make([]*PR, 0, len(g))
	for _, number := range slices.Sorted(maps.Keys(g)) {
		prs = append(prs, g[number])
	}
	return prs
}

// Add returns the PR with pull's number, first adding pull if there is none.
func (g Graph) Add(pull forge.Pull) *PR {
	if g[pull.Number] == nil {
		g[pull.Number] = &PR{Pull: pull, Recheck: true}
	}
	return g[pull.Number]
}

// Record adds commits to those that p had, less any that came with a parent:
// while a chain is reordered, a PR briefly shows its old parent's commits.
func (g Graph) Record(p *PR, commits []chain.Commit) {
	known := map[string]bool{}
	for _, owner := range append(g.Parents(p), p) {
		for _, c := range owner.Had {
			known[c.ID] = true
		}
	}
	for _, c := range commits {
		if !known[c.ID] {
			p.Had = append(p.Had, c)
		}
	}
	p.Had = p.Had[max(0, len(p.Had)-maxHad):]
}

// Parents lists p's parent and its former ones, latest first.
func (g Graph) Parents(p *PR) []*PR {
	var parents []*PR
	for _, number := range append([]int{p.Parent}, p.Former...) {
		if g[number] != nil {
			parents = append(parents, g[number])
		}
	}
	return parents
}

// MergedParents lists the merged PRs that p was built on, latest first.
func (g Graph) MergedParents(p *PR) []*PR {
	return slices.DeleteFunc(g.Parents(p), func(q *PR) bool { return q.State != forge.Merged })
}

// Target is the branch that p belongs on: its base, or where that was merged
// to. parent is the unmerged PR of that branch, if there is one.
func (g Graph) Target(p *PR) (branch string, parent *PR) {
	for range len(g) {
		parent = g[p.Parent]
		if parent == nil || parent.State != forge.Merged {
			return p.Base, parent
		}
		p = parent
	}
	return p.Base, nil
}

// reached reports whether the work of a merged PR got to branch, by its own merge or later ones.
func (g Graph) reached(p *PR, branch string) bool {
	for range len(g) {
		if p == nil || p.State != forge.Merged {
			break
		}
		if p.Base == branch {
			return true
		}
		if p.Stranded {
			break
		}
		p = g[p.Parent]
	}
	return false
}

// Ancestors lists the PRs whose commits a node may hold and should not show as
// its own, nearest first: the open ones below it, and the merged ones that it
// or they were built on, provided that their work got to a branch below it.
func (g Graph) Ancestors(n *Node) []*PR {
	var branches []string
	var queue []*PR
	open := map[*PR]bool{}
	for at := n; at != nil; at = at.Parent {
		branches = append(branches, at.Onto)
		queue = append(queue, at.PR)
		open[at.PR] = true
	}
	var ancestors []*PR
	seen := maps.Clone(open)
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if p != n.PR && (open[p] || slices.ContainsFunc(branches, func(b string) bool { return g.reached(p, b) })) {
			ancestors = append(ancestors, p)
		}
		for _, ended := range g.Parents(p) {
			if !seen[ended] && !ended.IsOpen() {
				seen[ended], queue = true, append(queue, ended)
			}
		}
	}
	return ancestors
}

// Forget removes the PRs that ended before a time and that no open one was built on.
func (g Graph) Forget(before time.Time) {
	needed := map[*PR]bool{}
	var need func(*PR)
	need = func(p *PR) {
		if !needed[p] {
			needed[p] = true
			for _, parent := range g.Parents(p) {
				need(parent)
			}
			if dead := g[p.DeadBase]; dead != nil {
				need(dead)
			}
		}
	}
	for _, p := range g {
		if p.Recheck || p.Restored || p.endedAt().After(before) {
			need(p)
		}
	}
	maps.DeleteFunc(g, func(_ int, p *PR) bool { return !needed[p] })
}
