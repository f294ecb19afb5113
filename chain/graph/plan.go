package graph

import (
	"slices"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/internal/forge"
)

// AllowsRetarget reports whether a PR under a hold may still be aimed away from a dead branch.
func AllowsRetarget(hold Verdict) bool {
	return !slices.Contains([]Verdict{Native, Skipped, Shared, Untrusted, Queued, Misconfigured, Cyclic, BaseGone}, hold)
}

// Hold returns the reason why n's branch may not be pushed to, or "".
func (n *Node) Hold(branches Branches, queued bool) Verdict {
	p, rules := n.PR, branches.RulesOf(n.PR.Branch)
	switch {
	case p.NativeStack:
		return Native
	case slices.Contains(p.Labels, SkipLabel):
		return Skipped
	case queued:
		return Queued
	case p.Fork:
		return Forked
	case n.Shared:
		return Shared
	case !p.Trusted:
		return Untrusted
	case branches.Fixed(p.Branch) || rules.Closed:
		return Protected
	case rules.Secrets && n.aboveAgentWork():
		return Secrets
	case p.Paused:
		return Paused
	}
	return ""
}

// Plan is what to do with one chain, as plain data. Steps come parents first.
type Plan struct {
	// Below are the merged or closed PRs that the chain was last built on.
	Below []forge.Pull `json:"below,omitempty"`
	Steps []*Step      `json:"steps"`
	// Unread is what the bot needs to read the rules that it could not.
	Unread string `json:"unread,omitempty"`
	// Remote is the reader's name for the repository, where that is known.
	Remote string `json:"-"`
}

// Step is the part of a plan for one PR.
type Step struct {
	*Node  `json:"-"`
	Number int     `json:"number"`
	Due    Due     `json:"-"`
	Hold   Verdict `json:"-"`
	// Rules are those of its branch.
	Rules forge.BranchRules `json:"-"`

	Verdict Verdict `json:"verdict"`
	// Retarget is the new base, if it changes.
	Retarget string `json:"retarget,omitempty"`
	Move     *Move  `json:"move,omitempty"`
	// Copies are the commits that Move adds.
	Copies []chain.Commit `json:"-"`
	Doubts []chain.Commit `json:"doubts,omitempty"`

	// Conflicts are the files in which Culprit does not apply, or the trunk conflicts.
	Conflicts []string     `json:"conflicts,omitempty"`
	Culprit   chain.Commit `json:"culprit,omitzero"`
	// Mendable means that the Conflicts with the trunk are in progress files, which a restack merges.
	Mendable bool `json:"mendable,omitempty"`
	// Upstream is the last commit that is not the PR's own, for a restack by hand.
	Upstream string `json:"upstream,omitempty"`
	// ByMerge means that a restack by hand must merge, because a rebase would lose something or be refused.
	ByMerge bool `json:"byMerge,omitempty"`
	// Bases are the commits that such a merge must count as merged.
	Bases []string `json:"bases,omitempty"`
	// Cautions are the rules that its restack trips.
	Cautions []Caution `json:"cautions,omitempty"`
	// Detail explains a verdict that has no field of its own.
	Detail string `json:"detail,omitempty"`
}

// DueAfter is what a child is owed, given the step of its parent.
func DueAfter(parent *Step, own Due) Due {
	switch {
	case parent == nil || parent.Due == NotDue:
		return own
	case parent.Verdict == Moves || parent.PR.Verdict.Stops() && !parent.Verdict.Stops():
		return max(own, FollowParent) // the parent has just been restacked, by the bot or by hand
	}
	return max(own, DropParent)
}

// Blocks reports whether a child must wait for this step. A child that was
// asked to follow a parent which is merely left alone need not.
func (s *Step) Blocks(child *PR) bool {
	return s != nil && s.Verdict.Stops() && (s.Verdict != s.Hold || s.Hold == Paused || child.Due < FollowParent)
}
