package graph

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Branches says which branches are special.
type Branches struct {
	Default string
	Heads   map[string]string
	// Trunk is true for the default branch and those that the settings name.
	Trunk func(branch string) bool
	// Rules is zero where none can matter.
	Rules forge.Rules
}

// RulesOf gives none for a branch that is gone.
func (b Branches) RulesOf(branch string) forge.BranchRules {
	if b.Rules.Of == nil || b.Heads[branch] == "" {
		return forge.BranchRules{}
	}
	return b.Rules.Of(branch)
}

// Fixed reports whether the settings or a rule make a branch a trunk, which is never a parent or pushed to.
func (b Branches) Fixed(branch string) bool { return b.Trunk(branch) || b.RulesOf(branch).Trunk }

// Link finds each PR's parent, and marks those whose parent has merged as due.
// asked is the number of one that a person wants restacked, or zero.
func (g Graph) Link(branches Branches, asked int) {
	all := g.All()
	byBranch := map[string][]*PR{}
	for _, p := range all {
		if !p.Fork && !branches.Fixed(p.Branch) {
			byBranch[p.Branch] = append(byBranch[p.Branch], p)
		}
	}
	for _, sharing := range byBranch {
		recheckTogether(sharing)
	}
	was := map[*PR]*PR{}
	for _, p := range all {
		was[p] = g[p.Parent]
		if !p.Fork && branches.Trunk(p.Branch) {
			g.setParent(p, nil) // it brings a trunk into some branch, and is built on nothing
		} else if (p.IsOpen() || p.Recheck) && !g.fellToDefault(p, branches) {
			g.findParent(p, byBranch[p.Base], branches.Heads[p.Base], p.Number == asked)
		}
	}
	for _, p := range all {
		for _, base := range p.PastBases {
			if base != p.Base {
				p.RetargetedHead = p.Head
				g.linkRetargeted(p, chooseParent(p, was[p], byBranch[base]), was[p])
			}
		}
		p.PastBases, p.BaseHidden = nil, mayHaveHiddenParent(p, all, branches, p.Number == asked)
		if parent := g[p.Parent]; parent != nil && p.IsOpen() {
			p.Recheck = p.Recheck || parent.Recheck
			if parent.State == forge.Merged {
				p.Owe(DropParent)
			}
		}
	}
}

// mayHaveHiddenParent reports whether p's base heads a PR, and may count as a trunk only because its rule is hidden.
// Unasked, it takes a sign of a rule for many branches: that p's own is protected too.
func mayHaveHiddenParent(p *PR, all []*PR, branches Branches, asked bool) bool {
	hidden := func(branch string) bool { return !branches.Trunk(branch) && branches.RulesOf(branch).Hidden }
	return p.IsOpen() && !p.Fork && hidden(p.Base) && (asked || hidden(p.Branch)) &&
		slices.ContainsFunc(all, func(other *PR) bool { return !other.Fork && other.Branch == p.Base })
}

// recheckTogether is for the PRs of one branch, since each holds the others back.
func recheckTogether(sharing []*PR) {
	if slices.ContainsFunc(sharing, func(p *PR) bool { return p.Recheck }) {
		for _, p := range sharing {
			p.Recheck = p.Recheck || p.IsOpen()
		}
	}
}

// fellToDefault reports whether p is aimed at the default branch only because
// its merged parent's branch was deleted, as some forges do wherever that was merged to.
func (g Graph) fellToDefault(p *PR, branches Branches) bool {
	parent := g[p.Parent]
	target, _ := g.Target(p)
	return p.IsOpen() && p.Base == branches.Default && target != p.Base && branches.Heads[parent.Branch] == ""
}

// findParent links p to one of the PRs of its base. One that was merged before
// p was opened counts only on request, and only if the branch has not moved
// since: it may be a long-lived one that nobody declared a trunk.
func (g Graph) findParent(p *PR, candidates []*PR, baseHead string, asked bool) {
	parent := chooseParent(p, g[p.Parent], candidates)
	if p.IsOpen() {
		p.DeadBase = 0
		i := slices.IndexFunc(candidates, func(c *PR) bool { return c.State == forge.Merged && c.Head == baseHead })
		if parent == nil && i >= 0 && asked {
			parent = candidates[i]
		} else if parent == nil && i >= 0 {
			p.DeadBase = candidates[i].Number
		}
	}
	g.setParent(p, parent)
}

// chooseParent picks among the PRs of one branch: an open one, else the one that ended last.
func chooseParent(p, current *PR, candidates []*PR) *PR {
	var best *PR
	for _, c := range candidates {
		if c == p || c != current && !p.overlaps(c) {
			continue
		}
		if best == nil || c.endedAt().After(best.endedAt()) || c == current && c.endedAt().Equal(best.endedAt()) {
			best = c
		}
	}
	return best
}

func (g Graph) setParent(p, parent *PR) {
	was := g[p.Parent]
	if was == parent {
		return
	}
	p.Parent, p.Recheck = 0, true
	if was != nil {
		p.addFormer(was)
		was.Recheck = was.Recheck || was.IsOpen()
	}
	if parent != nil {
		p.Parent = parent.Number
		p.Former = slices.DeleteFunc(p.Former, func(number int) bool { return number == parent.Number })
	}
}

func (p *PR) addFormer(parent *PR) {
	if !slices.Contains(p.Former, parent.Number) {
		p.Former = slices.Insert(p.Former, 0, parent.Number)
	}
}

// linkRetargeted handles a PR that was moved off a parent before the bot could
// restack it: by the forge, off a merged one, or by a person, off one that was
// itself built on a merged one. A parent that was dealt with earlier is only a late delivery.
func (g Graph) linkRetargeted(p, parent, was *PR) {
	if parent == nil || parent != was && slices.Contains(p.Former, parent.Number) {
		return
	}
	g.Adopt(p, parent)
	if parent.State != forge.Merged && parent.Verdict.Stops() {
		for _, merged := range g.MergedParents(parent) {
			g.Adopt(p, merged)
		}
	}
}

// Adopt makes a merged PR a former parent of p, if p is aimed at where it landed.
func (g Graph) Adopt(p, merged *PR) {
	if p.overlaps(merged) && g.reached(merged, p.Base) {
		p.addFormer(merged)
		if p.IsOpen() {
			p.Owe(DropParent)
		}
	}
}

// Retarget records that the bot aimed a node at its target.
func (g Graph) Retarget(n *Node, to Retarget) {
	_, parent := g.Target(n.PR)
	n.PR.Base = to.Base
	n.PR.Retargets = append(n.PR.Retargets, to)
	g.setParent(n.PR, parent)
}
