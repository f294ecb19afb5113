package graph

import "slices"

// MaxSize is the most open pull requests that one chain may have.
const MaxSize = 200

// Node is an open PR at its place in a chain.
type Node struct {
	PR *PR
	// Onto is the branch that it belongs on.
	Onto     string
	Parent   *Node
	Children []*Node
	// Cycle is set on the node at which a cycle of bases was cut.
	Cycle bool
	// Shared is set if its branch heads another open PR too.
	Shared bool
}

// Trees returns the root of each chain. A PR on its own is a chain of one.
func (g Graph) Trees() []*Node {
	var nodes []*Node
	byPR := map[*PR]*Node{}
	heads := map[string]int{}
	for _, p := range g.All() {
		if p.IsOpen() {
			byPR[p] = &Node{PR: p}
			nodes = append(nodes, byPR[p])
			if !p.Fork {
				heads[p.Branch]++
			}
		}
	}
	var roots []*Node
	for _, n := range nodes {
		var parent *PR
		n.Onto, parent = g.Target(n.PR)
		n.Shared = !n.PR.Fork && heads[n.PR.Branch] > 1
		n.Cycle = byPR[parent] != nil && byPR[parent].Root() == n
		if byPR[parent] == nil || n.Cycle {
			roots = append(roots, n)
			continue
		}
		n.Parent = byPR[parent]
		n.Parent.Children = append(n.Parent.Children, n)
	}
	return roots
}

// Find returns the node of an open PR, or nil.
func (g Graph) Find(number int) *Node {
	for _, root := range g.Trees() {
		nodes := root.Walk()
		if i := slices.IndexFunc(nodes, func(n *Node) bool { return n.PR.Number == number }); i >= 0 {
			return nodes[i]
		}
	}
	return nil
}

// Root is the bottom of n's chain.
func (n *Node) Root() *Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
}

// Line lists the nodes from the bottom of the chain up to n. It is empty if n is nil.
func (n *Node) Line() []*Node {
	if n == nil {
		return nil
	}
	return append(n.Parent.Line(), n)
}

// Walk lists n and all above it, each before its children.
func (n *Node) Walk() []*Node { return n.appendTo(nil) }

func (n *Node) appendTo(nodes []*Node) []*Node {
	nodes = append(nodes, n)
	for _, child := range n.Children {
		nodes = child.appendTo(nodes)
	}
	return nodes
}

// Alone reports whether n is in no chain and never was. One that is watched counts as a chain of one.
func (n *Node) Alone() bool {
	p := n.PR
	return n.Parent == nil && n.Children == nil && p.Parent == 0 && p.DeadBase == 0 && !p.BaseHidden && p.Former == nil && p.Verdict == "" && p.Due < FollowTrunk && p.Watch == nil
}

// HasAgentWork reports whether an agent has worked on n, or below it.
func (n *Node) HasAgentWork() bool { return n.PR.AgentWork || n.aboveAgentWork() }

// aboveAgentWork reports whether a restack could bring n an agent's work that is not merged yet.
func (n *Node) aboveAgentWork() bool {
	return n.Parent != nil && n.Parent.HasAgentWork()
}
