package checkout

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

type nodeKind int

const (
	localBranch nodeKind = iota
	// remoteBranch is one that is not here, such as a colleague's. It is never pushed.
	remoteBranch
	// mergedPull stands for commits that a merge has accounted for.
	mergedPull
)

// node is a branch, with its place among the others.
type node struct {
	*branch
	kind nodeKind
	// history has its commits that no trunk has, parents first, and described has each as chain.Sort takes it.
	history   []git.Commit
	described []chain.Commit
	// pull is its open pull request. Without one, ended is its latest.
	pull, ended *forge.Pull
	// pastMerge is set if it was built after the merge of ended. Then it is new work, even if that brings back what was reverted.
	pastMerge bool
	backup    bool

	parent *node
	// own are the commits of history that are not the parent's. Nobody can tell whose the doubts among them are.
	own, doubts []git.Commit
}

// base is the nearest node below that a pull request can be aimed at, or nil for a trunk.
func (n *node) base() *node {
	below := n.parent
	for below != nil && len(below.own) == 0 {
		below = below.parent
	}
	return below
}

// lineage lists the nodes from the bottom up to n.
func (n *node) lineage() []*node {
	if n == nil {
		return nil
	}
	return append(n.parent.lineage(), n)
}

// tree is the branches of a checkout as they stand on each other, which is all that submit and log go by.
type tree struct {
	*Checkout
	current string
	tips    heads
	// before has the remote's heads as of the last fetch, with those that it has deleted since.
	before  map[string]string
	reflogs map[string][]git.ReflogEntry
	// pulls are nil if the forge was not asked.
	pulls         []forge.Pull
	rules         forge.Rules
	defaultBranch string

	trunks []string
	nodes  []*node
}

// readNodes reads the nodes anew, and links them.
func (t *tree) readNodes(ctx context.Context) (err error) {
	t.trunks = t.trunkHeads(heads{remote: t.tips.remote})
	if t.trunks == nil {
		t.trunks = t.trunkHeads(t.tips)
	}
	t.reflogs, err = t.Git.Reflogs(ctx)
	if err != nil {
		return err
	}
	branches, err := t.localBranches(ctx, t.tips, t.before, t.reflogs)
	if err != nil {
		return err
	}
	t.nodes = nil
	for _, b := range branches {
		if t.IsTrunk(b.name) || b.name != t.current && b.isKeptWork() {
			continue
		}
		n := t.localNode(b)
		n.pastMerge, err = t.holdsMerge(ctx, n, n.ended)
		if err := cmp.Or(err, t.add(ctx, n)); err != nil {
			return err
		}
	}
	if err := t.addRemoteBranches(ctx); err != nil {
		return err
	}
	if err := t.addMergedPulls(ctx); err != nil {
		return err
	}
	link(t.nodes, t.current)
	return nil
}

func (t *tree) add(ctx context.Context, n *node) (err error) {
	t.nodes, n.commits = append(t.nodes, n), map[string]bool{}
	if n.head == "" {
		return nil
	}
	n.history, err = t.Git.Log(ctx, []string{n.head}, t.trunks...)
	for _, commit := range n.history {
		n.commits[commit.ID], n.described = true, append(n.described, restack.Describe(commit))
	}
	return err
}

func (t *tree) localNode(b *branch) *node {
	if b.upstream != b.name && !t.hasOtherRemoteName(b) {
		b.upstream, b.remote, b.before = b.name, "", t.before[b.name]
	}
	b.published = t.publishedHeads(b.upstream)
	for _, entry := range b.reflog {
		// A clone logs nothing of the remote's branches.
		if strings.HasPrefix(entry.Message, "branch:") && strings.HasSuffix(entry.Message, t.Git.Remote+"/"+b.upstream) {
			b.published = append(b.published, entry.To)
		}
	}
	n := &node{branch: b, pull: t.latestPull(true, b.upstream)}
	if n.pull == nil {
		n.ended = t.latestPull(false, append(b.formerNames(), b.upstream)...)
	}
	return n
}

// holdsMerge reports whether n is known to have the commit that a pull request's merge made.
func (t *tree) holdsMerge(ctx context.Context, n *node, pull *forge.Pull) (bool, error) {
	if pull == nil || pull.Landed == "" {
		return false, nil
	}
	if known, err := t.Git.HasCommit(ctx, pull.Landed); !known || err != nil {
		return false, err
	}
	return t.Git.Holds(ctx, n.head, pull.Landed)
}

// hasOtherRemoteName tells a branch that has another name at the remote from one that was only started from that branch.
func (t *tree) hasOtherRemoteName(b *branch) bool {
	if b.remote == "" || byUpstream(t.nodes, b.upstream) != nil {
		return false
	}
	if slices.Contains(b.formerNames(), b.upstream) {
		return t.pulls == nil || t.latestPull(true, b.upstream) != nil
	}
	published := t.publishedHeads(b.upstream)
	return slices.ContainsFunc(b.reflog, func(e git.ReflogEntry) bool { return e.Committed() && slices.Contains(published, e.To) })
}

func (t *tree) publishedHeads(name string) []string {
	ids := []string{t.tips.remote[name], t.before[name]}
	for _, entry := range t.reflogs[t.Git.RemotePrefix()+name] {
		ids = append(ids, entry.To)
	}
	return nonEmpty(ids...)
}

// latestPull finds the newest open or ended pull request from any of some branches.
func (t *tree) latestPull(open bool, branches ...string) (latest *forge.Pull) {
	for i, pull := range t.pulls {
		if (pull.State == forge.Open) == open && slices.Contains(branches, pull.Branch) && (latest == nil || pull.Number > latest.Number) {
			latest = &t.pulls[i]
		}
	}
	return latest
}

func (t *tree) anyHolds(ids []string) bool {
	return slices.ContainsFunc(t.nodes, func(n *node) bool {
		return n.kind == localBranch && slices.ContainsFunc(ids, func(id string) bool { return n.commits[id] })
	})
}

// addRemoteBranches adds the remote's branches that a branch here may stand on: it tracks one, is aimed at one, or holds the head of its pull request.
func (t *tree) addRemoteBranches(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(t.tips.remote)) {
		if t.IsTrunk(name) || byUpstream(t.nodes, name) != nil {
			continue
		}
		head := t.tips.remote[name]
		n := &node{kind: remoteBranch, pull: t.latestPull(true, name),
			branch: &branch{name: t.Git.Remote + "/" + name, upstream: name, head: head, next: head, remote: head, published: t.publishedHeads(name)}}
		meant := slices.ContainsFunc(t.nodes, func(other *node) bool {
			startedThere := other.tracked == name && !slices.Contains(other.formerNames(), name)
			return other.kind == localBranch && (startedThere || other.pull != nil && other.pull.Base == name)
		})
		if !meant && (n.pull == nil || !t.anyHolds(n.published)) {
			continue
		}
		former, err := t.Git.FormerHeads(ctx, t.Git.RemotePrefix()+name)
		n.published = append(n.published, former...)
		if err := cmp.Or(err, t.add(ctx, n)); err != nil {
			return err
		}
	}
	return nil
}

// addMergedPulls adds the merged pull requests whose commits a branch here may still have. One whose head was never fetched has none.
func (t *tree) addMergedPulls(ctx context.Context) error {
	for i, pull := range t.pulls {
		if pull.State != forge.Merged || t.IsTrunk(pull.Branch) {
			continue
		}
		n := &node{kind: mergedPull, ended: &t.pulls[i], branch: &branch{name: pull.Link, upstream: pull.Branch, published: t.headsUntilMerge(pull)}}
		if !t.anyHolds(n.published) && !slices.ContainsFunc(t.nodes, func(other *node) bool { return other.ended == n.ended && len(other.history) > 0 }) {
			continue
		}
		known, err := t.Git.HasCommit(ctx, pull.Head)
		if known {
			n.head, n.next = pull.Head, pull.Head
		}
		if err := cmp.Or(err, t.add(ctx, n)); err != nil {
			return err
		}
	}
	return nil
}

// headsUntilMerge leaves out what was pushed to the branch later, for another pull request.
func (t *tree) headsUntilMerge(pull forge.Pull) []string {
	ids := []string{pull.Head}
	for _, entry := range slices.Backward(t.reflogs[t.Git.RemotePrefix()+pull.Branch]) {
		if entry.To == pull.Head || entry.At.After(pull.MergedAt) {
			break
		}
		ids = append(ids, entry.To)
	}
	return ids
}

// currentNode is nil on a trunk, or with no branch checked out.
func (t *tree) currentNode() *node {
	return slicesx.Find(t.nodes, func(n *node) bool { return n.kind == localBranch && n.name == t.current })
}

// children lists the nodes that stand on parent, or on a trunk if that is nil.
func (t *tree) children(parent *node) []*node {
	return slicesx.Filter(t.nodes, func(n *node) bool { return n.parent == parent })
}

// withDescendants lists some nodes and all that stand on them, each parent before its children.
func (t *tree) withDescendants(bottoms ...*node) (nodes []*node) {
	for _, n := range bottoms {
		nodes = append(append(nodes, n), t.withDescendants(t.children(n)...)...)
	}
	return nodes
}

// chainNodes lists the current branch's whole chain or, if there is none, every chain.
func (t *tree) chainNodes() []*node {
	if here := t.currentNode(); here != nil && len(here.history) > 0 {
		return t.withDescendants(here.lineage()[0])
	}
	return t.withDescendants(t.children(nil)...)
}

// baseName is the branch at the remote that n's pull request belongs on.
func (t *tree) baseName(ctx context.Context, n *node) (string, error) {
	if base := n.base(); base != nil {
		return base.upstream, nil
	}
	return t.trunkOf(ctx, n)
}

// trunkOf is the trunk that n's chain is aimed at already, or else the one that it has the least beyond.
func (t *tree) trunkOf(ctx context.Context, n *node) (string, error) {
	lineage := n.lineage()
	for _, below := range slices.Backward(lineage) {
		pull := below.pull
		if below.kind == mergedPull {
			pull = below.ended
		}
		if pull != nil && t.IsTrunk(pull.Base) && t.tips.remote[pull.Base] != "" {
			return pull.Base, nil
		}
	}
	trunks := slices.DeleteFunc(slices.Concat([]string{t.Trunk}, t.forgeTrunks, slices.Sorted(maps.Keys(t.tips.remote))), func(name string) bool {
		return !t.IsTrunk(name) || t.tips.remote[name] == ""
	})
	nearest, fewest := t.Trunk, -1
	for _, name := range trunks {
		beyond, err := t.Git.CommitIDs(ctx, []string{cmp.Or(lineage[0].head, n.head)}, t.tips.remote[name])
		if err != nil || len(beyond) == len(lineage[0].history) {
			return name, err
		}
		if fewest < 0 || len(beyond) < fewest {
			nearest, fewest = name, len(beyond)
		}
	}
	return nearest, nil
}
