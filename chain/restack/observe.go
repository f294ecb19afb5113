package restack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository"
)

// Observe brings the graph and the mirror up to date, and stores the graph.
// The API is read before git, so that the mirror has all that the API spoke of.
func (c *Chains) Observe(ctx context.Context) error {
	c.Observed = false
	var connecting errgroup.Group
	connecting.Go(func() error { return c.Repo.Connect(ctx) })
	pulls, unread := c.readPulls(ctx)
	err := connecting.Wait()
	if unread != nil {
		return fmt.Errorf("read pull requests: %w", unread)
	}
	if err == nil {
		c.Snapshot, err = c.Repo.FetchWithRules(ctx, func(former *repository.Snapshot) []string { return c.likelyRuled(pulls, former) })
	}
	if err != nil {
		for _, pull := range pulls {
			if pull.State == forge.Merged { // final, and it tells who is kept waiting
				c.Graph.Add(pull).Update(pull, time.Now().UTC())
			}
		}
		return err
	}
	c.Branches = graph.Branches{Default: c.Snapshot.Default, Heads: c.Snapshot.Heads, Trunk: c.Snapshot.IsTrunk}
	c.queued = map[int]bool{}
	for branch := range c.Snapshot.Heads {
		if number, ok := c.Forge.Pulls.QueuedPull(branch); ok {
			c.queued[number] = true
		}
	}
	for _, pull := range pulls {
		if err := c.update(ctx, pull); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{c.readRules, c.findEndedParents, c.link, c.recordHistory, c.reviewMerges, c.checkAuthors} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for _, p := range c.Graph {
		p.Observed = true
	}
	c.Observed = true
	return c.Save(ctx)
}

// ObserveOnce makes sure that the chains have been seen in this pass. What it finds owed is left
// to the next pass, which it asks for, so that no other chain's trouble is the caller's.
func (c *Chains) ObserveOnce(ctx context.Context, wakeAgain func(context.Context) error) error {
	if c.Observed {
		return nil
	}
	if err := c.Observe(ctx); err != nil || !c.Pending() {
		return err
	}
	return wakeAgain(ctx)
}

// update takes in one pull request, with its branch's head in place of the API's, which can lag.
func (c *Chains) update(ctx context.Context, pull forge.Pull) error {
	p := c.Graph.Add(pull)
	p.SawHead(pull.Head)
	if head := c.Snapshot.Heads[pull.Branch]; head != "" && pull.State == forge.Open && !pull.Fork {
		pull.Head = head
	}
	if p.Intent != nil {
		if err := c.settleIntent(ctx, p, pull.Head); err != nil {
			return err
		}
	}
	if p.Observed && pull.State == forge.Open && p.Head != pull.Head && c.Snapshot.Config.Chain.OnParentPush && !c.Snapshot.IsTrunk(p.Branch) {
		c.childrenFollow(p)
	}
	p.Update(pull, time.Now().UTC())
	return nil
}

// settleIntent finds out whether a push happened that was never confirmed.
func (c *Chains) settleIntent(ctx context.Context, p *graph.PR, head string) error {
	happened, err := c.Repo.Holds(ctx, head, p.Intent.To)
	if happened && p.Intent.Undo { // the undo of a merge goes back to an ancestor
		var stillThere bool
		stillThere, err = c.Repo.Holds(ctx, head, p.Intent.From)
		happened = !stillThere
	}
	if err != nil {
		return err
	}
	if happened {
		p.SawHead(p.Intent.To)
		c.confirm(p)
	}
	p.Intent = nil
	return nil
}

// findEndedParents asks for the pull requests of bases that no known one heads.
func (c *Chains) findEndedParents(ctx context.Context) error {
	known := map[string]bool{}
	for _, p := range c.Graph {
		known[p.Branch] = known[p.Branch] || !p.Fork && (p.IsOpen() || p.Recheck)
	}
	for queue := c.Graph.All(); len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if !p.Recheck {
			continue
		}
		for _, base := range append([]string{p.Base}, p.PastBases...) {
			if known[base] || c.Branches.Fixed(base) || slices.ContainsFunc(c.Graph.Parents(p), func(parent *graph.PR) bool { return parent.Branch == base }) {
				continue
			}
			known[base] = true
			pulls, err := c.Forge.Pulls.PullsFrom(ctx, base)
			if err != nil {
				return err
			}
			for _, pull := range pulls {
				if c.Graph[pull.Number] == nil {
					found := c.Graph.Add(pull)
					found.SawHead(pull.Head)
					queue = append(queue, found)
				}
			}
		}
	}
	return nil
}

// link finds parents, and the children that the forge closed along with a merged parent's branch.
func (c *Chains) link(ctx context.Context) error {
	c.Graph.Link(c.Branches, c.asked)
	for _, p := range c.Graph.All() {
		if p.Reopen && !p.Fork && c.Snapshot.Heads[p.Branch] == "" {
			p.Reopen, p.Recheck = false, true // a person has given it up since
		}
		parent := c.Graph[p.Parent]
		if p.State != forge.Closed || p.Reopen || Deleted(p) || parent == nil || parent.State != forge.Merged || !p.Recheck && !parent.Recheck {
			continue
		}
		if c.Snapshot.Heads[p.Base] != "" && !parent.Restored || !p.Fork && c.Snapshot.Heads[p.Branch] == "" {
			continue
		}
		var err error
		p.Reopen, err = c.Forge.Pulls.ClosedWithBase(ctx, p.Number)
		if err != nil {
			return err
		}
		if p.Reopen {
			p.Recheck = true
			p.Owe(graph.DropParent)
		}
	}
	return nil
}

// checkAuthors asks who may write, for the pull requests that are in a chain.
func (c *Chains) checkAuthors(ctx context.Context) error {
	canWrite := map[forge.User]bool{}
	for _, root := range c.touchedTrees() {
		for _, n := range root.Walk() {
			p := n.PR
			if p.Trusted || p.Fork || p.NativeStack {
				continue
			}
			if _, asked := canWrite[p.Author]; !asked {
				var err error
				canWrite[p.Author], err = c.trusts(ctx, p.Author)
				if err != nil {
					return err
				}
			}
			p.Trusted = canWrite[p.Author]
		}
	}
	return nil
}

// trusts counts the bot as a writer, which a forge does not if it is an App. It opens a pull request only on a writer's word.
func (c *Chains) trusts(ctx context.Context, author forge.User) (bool, error) {
	if canWrite, err := c.Forge.People.CanWrite(ctx, author); canWrite || err != nil {
		return canWrite, err
	}
	self, err := c.Forge.People.Self(ctx)
	return err == nil && self.Login == author.Login, err
}

// touchedTrees lists the chains in which something happened.
func (c *Chains) touchedTrees() []*graph.Node {
	return slices.DeleteFunc(c.Graph.Trees(), func(root *graph.Node) bool {
		nodes := root.Walk()
		return root.Alone() || !slices.ContainsFunc(nodes, func(n *graph.Node) bool { return n.PR.Recheck }) ||
			c.Only != 0 && !slices.ContainsFunc(nodes, func(n *graph.Node) bool { return n.PR.Number == c.Only })
	})
}
