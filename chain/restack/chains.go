// Package restack observes a repository's chains, plans their restack and applies the plan.
// It is a part of the program, and no API.
package restack

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository"
)

// Ledger remembers a repository's pull requests.
type Ledger interface {
	LoadGraph(ctx context.Context) (graph.Graph, error)
	// SaveGraph is atomic and durable.
	SaveGraph(ctx context.Context, prs graph.Graph) error
}

// Chains is one repository's chains, for the length of one pass.
type Chains struct {
	Graph graph.Graph
	// Only, unless it is zero, confines all work to the chain of that pull request.
	Only int
	// Remote is a checkout's name for the repository.
	Remote string
	// Timer is optional.
	Timer Timer

	Forge Forge
	Repo  *repository.Repository
	Board *comment.Board

	ledger   Ledger
	replayer *git.Replayer
	batch    string
	// asked is the pull request that a person wants restacked, if any.
	asked int
	// hintedMerged are the pull requests that a hint calls merged, until the next look.
	hintedMerged []int
	// resolved stands in for one replay that conflicts, while it is being pushed.
	resolved *resolved

	// Observed is set while the graph and the following come from one whole look at the forge.
	Observed bool
	Snapshot *repository.Snapshot
	Branches graph.Branches
	queued   map[int]bool
	// landed caches stillLanded.
	landed map[git.Span]bool
}

// Open loads what is remembered. It does not ask the forge.
func Open(ctx context.Context, on Forge, repo *repository.Repository, ledger Ledger, board *comment.Board) (*Chains, error) {
	prs, err := ledger.LoadGraph(ctx)
	return &Chains{Graph: prs, Forge: on, Repo: repo, ledger: ledger, Board: board,
		replayer: repo.Replayer(), batch: rand.Text(), landed: map[git.Span]bool{}}, err
}

// Save stores the graph.
func (c *Chains) Save(ctx context.Context) error { return c.ledger.SaveGraph(ctx, c.Graph) }

// NotePulls takes hints about pull requests. The echo of the bot's own writes
// asks for no further look.
func (c *Chains) NotePulls(ctx context.Context, changes ...forge.PullChange) error {
	for _, change := range changes {
		p := c.Graph.Add(change.Pull)
		if change.State == forge.Merged && (p.State != forge.Merged || !p.Observed) && !slices.Contains(c.hintedMerged, p.Number) {
			c.hintedMerged = append(c.hintedMerged, p.Number)
		}
		noteChange(p, change)
	}
	return c.Save(ctx)
}

func noteChange(p *graph.PR, change forge.PullChange) {
	p.SawHead(change.FormerHead)
	p.SawHead(change.Head)
	if change.FormerHead != "" {
		p.SawPush(change.Head, change.UpdatedAt)
	}
	for _, base := range []string{change.FormerBase, change.Base} {
		if base != p.Base {
			p.SawBase(base)
		}
	}
	// A sweep cannot tell that it has left the queue, so any news is worth a look.
	if change.Dequeued || p.Verdict == graph.Queued {
		p.Recheck = true
	}
	if p.Rejection != nil && p.Rejection.Rule == forge.RuleMergeQueue && (change.Dequeued || change.UpdatedAt.After(p.Since)) {
		p.Rejection, p.Recheck = nil, true
	}
	// The bot retargets before it pushes, so that delivery still shows the old head.
	echo := change.FormerHead == "" && p.Moved != nil && change.Head == p.Moved.From && !change.UpdatedAt.After(p.Moved.At)
	if p.Differs(change.Pull) || change.Head != p.Head && !echo {
		p.Recheck = true
	}
}

// NotePushes takes hints that branches moved.
func (c *Chains) NotePushes(ctx context.Context, pushes ...forge.Push) error {
	for _, push := range pushes {
		for _, p := range c.Graph {
			moved := !p.Fork && p.Branch == push.Branch && p.Head != push.Head
			baseDeleted := p.Base == push.Branch && push.Head == ""
			mayBeMended := p.Verdict == graph.Misconfigured || p.Verdict == graph.BaseGone
			if p.IsOpen() && (moved || baseDeleted || mayBeMended) {
				p.Recheck = true
			}
			if p.Base == push.Branch && p.TrunkHead != push.Head && restsOnTrunk(p) {
				p.TrunkMoved = true
			}
		}
	}
	return c.Save(ctx)
}

// NoteOpened takes in a pull request that the bot opened on a writer's word. One
// that is built on another follows it, even if that has just been merged.
func (c *Chains) NoteOpened(ctx context.Context, pull forge.Pull, askers []forge.User, hasParent bool) error {
	p := c.Graph.Add(pull)
	p.Trusted, p.Askers = true, askers
	if hasParent {
		p.Owe(graph.FollowParent)
	}
	return c.Save(ctx)
}

// NoteOwnPush is NoteProgress for an agent's work.
func (c *Chains) NoteOwnPush(ctx context.Context, pull forge.Pull, head string) error {
	c.Graph.Add(pull).AgentWork = true
	return c.NoteProgress(ctx, pull, head)
}

// NoteProgress makes the children of a pull request follow commits that the bot added to it.
func (c *Chains) NoteProgress(ctx context.Context, pull forge.Pull, head string) error {
	p := c.Graph.Add(pull)
	p.SawHead(head)
	p.Recheck = true
	c.childrenFollow(p)
	return c.Save(ctx)
}

func (c *Chains) childrenFollow(parent *graph.PR) {
	for _, child := range c.Graph {
		if child.IsOpen() && child.Base == parent.Branch && !parent.Fork {
			child.Owe(graph.FollowParent)
		}
	}
}

// Pending reports whether anything happened that Converge has not seen.
func (c *Chains) Pending() bool {
	return slices.ContainsFunc(c.Graph.All(), func(p *graph.PR) bool { return p.Recheck })
}

// Delayed lists the pull requests that wait for a restack of their own, after Converge has failed.
func (c *Chains) Delayed() []int {
	var numbers []int
	for _, p := range c.Graph.All() {
		parent := c.Graph[p.Parent]
		parentEnded := parent != nil && parent.Recheck && parent.State == forge.Merged
		if p.IsOpen() && !p.NativeStack && (parentEnded || p.Recheck && p.Due > graph.NotDue) {
			numbers = append(numbers, p.Number)
		}
	}
	return numbers
}

// Describe gives what is remembered of a commit.
func Describe(c git.Commit) chain.Commit {
	return chain.Commit{ID: c.ID, Parents: c.Parents, Author: clip(c.Author()), Date: c.AuthorDate(), Subject: clip(c.Subject())}
}

func describe(commits ...git.Commit) []chain.Commit { return slicesx.Map(commits, Describe) }

// clip makes a commit's bytes into a string that comes back from JSON unchanged.
func clip(raw string) string {
	runes := []rune(raw)
	return string(runes[:min(len(runes), 200)])
}
