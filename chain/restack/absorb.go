package restack

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Repair is work on the head of a pull request, parts of which may belong further down.
type Repair struct {
	Pull forge.Pull
	Work git.Span
	By   forge.User
	// Only, unless it is empty, lists the pull requests that may be given a hunk.
	Only []int
	// Protects reports whether only a person may change a path.
	Protects func(path string) bool
}

// Absorption is a repair that is divided among a chain, and not yet pushed.
type Absorption struct {
	// Parts go from the lowest owner up to the pull request that the repair was made on.
	Parts  []Part
	chains *Chains
}

// Part is what becomes of one pull request. One that gets nothing is only restacked.
type Part struct {
	git.Share
	*graph.Step
	// Restacked is its new head, but for Commit, which has its share. That is zero if it has none.
	Restacked string
	Commit    git.Commit
	// fork is where its own commits begin: once it is restacked, its parent's new head.
	fork string
}

// Absorb plans to give each hunk of a repair to the pull request that last wrote those lines. It returns
// nil if none belongs below, a refusal if the repair has to stay whole, and ErrReplan if its branch has moved.
func (c *Chains) Absorb(ctx context.Context, repair Repair) (*Absorption, error) {
	asked := c.Graph.Add(repair.Pull)
	asked.Recheck = true
	if _, err := c.Converge(ctx); err != nil && asked.Recheck { // otherwise another chain failed
		return nil, err
	}
	n := c.Graph.Find(asked.Number)
	if n == nil || asked.Head != repair.Work.From {
		return nil, ErrReplan
	}
	parts, err := c.divide(ctx, n, repair)
	if parts == nil || err != nil {
		return nil, err
	}
	if err := c.checkParts(ctx, parts, repair); err != nil {
		return nil, err
	}
	c.batch = rand.Text()
	a := &Absorption{Parts: parts, chains: c}
	return a, a.write(ctx, repair)
}

// lineTo lists the pull requests up to n, each with what it adds to the one below, as n has that.
func (c *Chains) lineTo(ctx context.Context, n *graph.Node) (nodes []*graph.Node, spans []git.Span, err error) {
	for head := n.PR.Head; n != nil && c.Snapshot.Heads[n.Onto] != ""; n = n.Parent {
		fork, err := c.Repo.Mirror.MergeBase(ctx, head, c.Snapshot.Heads[n.Onto])
		if fork == "" {
			return nodes, spans, err
		}
		nodes, spans = slices.Insert(nodes, 0, n), slices.Insert(spans, 0, git.Span{From: fork, To: head})
		head = fork
	}
	return nodes, spans, nil
}

// divide returns nil if no hunk belongs below n.
func (c *Chains) divide(ctx context.Context, n *graph.Node, repair Repair) ([]Part, error) {
	nodes, spans, err := c.lineTo(ctx, n)
	if len(nodes) < 2 || err != nil {
		return nil, err
	}
	files := c.Repo.Mirror.FS(ctx, repair.Work.From)
	shares, err := c.Repo.Mirror.Absorb(ctx, spans, repair.Work.To, func(path string) bool { return repair.Protects(path) || spec.IsProgressFile(path, files) })
	if err != nil {
		return nil, err
	}
	lowest := slices.IndexFunc(shares, func(s git.Share) bool { return s.Hunks != nil })
	if lowest < 0 {
		return nil, c.checkOwnWork(ctx, n, spans[len(spans)-1])
	}
	var parts []Part
	for i := lowest; i < len(nodes); i++ {
		if i > lowest && spans[i].From != nodes[i-1].PR.Head {
			return nil, refusal.New(render.AbsorbBehind(nodes[i].PR))
		}
		parts = append(parts, Part{Share: shares[i], Step: &graph.Step{Node: nodes[i]}, fork: spans[i].From})
	}
	return parts, c.checkOwnWork(ctx, nodes[lowest], spans[lowest])
}

// checkOwnWork refuses a pull request that still shows commits of a parent, whose lines would pass for its own.
func (c *Chains) checkOwnWork(ctx context.Context, n *graph.Node, span git.Span) error {
	stale := n.Parent == nil && n.PR.Verdict == graph.Behind
	if n.Parent != nil && span.From != n.Parent.PR.Head {
		commits, err := c.Repo.Mirror.Log(ctx, []string{span.To}, span.From)
		if err != nil {
			return err
		}
		stale = slices.ContainsFunc(commits, func(commit git.Commit) bool { return n.Parent.PR.OnceHad(commit.ID) })
	}
	if stale {
		return refusal.New(render.AbsorbBehind(n.PR))
	}
	return nil
}

// checkParts refuses unless each branch may be given an agent's work, on the asker's word.
func (c *Chains) checkParts(ctx context.Context, parts []Part, repair Repair) error {
	if may, err := c.trusts(ctx, repair.By); err != nil {
		return err
	} else if !may {
		return refusal.New(render.AbsorbNoAccess(repair.By))
	}
	for _, part := range parts {
		p := part.PR
		switch hold := part.Node.Hold(c.Branches, c.queued[p.Number]); {
		case hold != "":
			return refusal.New(render.AbsorbHeld(p, hold))
		case p.ToLand || p.Deferred:
			return refusal.New(render.AbsorbLanding(p))
		case p.Verdict.Stops():
			return refusal.New(render.AbsorbStopped(p))
		case part.Hunks != nil && len(repair.Only) > 0 && !slices.Contains(repair.Only, p.Number):
			return refusal.New(render.AbsorbOthers(p))
		}
		if err := c.Repo.CheckBranch(ctx, forge.ForAgentWork, p.Branch, false); err != nil {
			return err
		}
	}
	return nil
}

// write makes the new commits, in the mirror alone.
func (a *Absorption) write(ctx context.Context, repair Repair) error {
	c := a.chains
	work, err := c.Repo.Mirror.Log(ctx, []string{repair.Work.To}, repair.Work.From)
	if err != nil {
		return err
	}
	var parent *graph.Step
	var diffs []diffPair
	for i := range a.Parts {
		part := &a.Parts[i]
		before := git.Span{From: part.fork, To: part.PR.Head}
		if err := a.restack(ctx, part, parent); err != nil {
			return err
		}
		// A restack tells commits apart by their subjects, so no two pull requests get the same.
		message := work[0].Message
		if part.Number != repair.Pull.Number {
			message = render.AbsorbedMessage(message, repair.Pull, part.PR.Pull)
		}
		if err := a.commit(ctx, part, message); err != nil {
			return err
		}
		parent, diffs = part.Step, append(diffs, diffPair{part.Step, before, git.Span{From: part.fork, To: part.Move.To}})
	}
	return c.compareDiffs(ctx, diffs)
}

// restack brings a part onto its parent's new head. The lowest, which has no such parent, stays where it is.
func (a *Absorption) restack(ctx context.Context, part *Part, parent *graph.Step) error {
	c, p := a.chains, part.PR
	part.Step = c.newStep(part.Node, parent)
	part.Due = graph.FollowParent
	if parent == nil {
		part.Verdict, part.Restacked = graph.Moves, p.Head
		part.Move = &graph.Move{Batch: c.batch, From: p.Head, To: p.Head, Onto: part.Onto, Merged: true}
		return nil
	}
	if err := (&planner{Chains: c, step: part.Step, parent: parent}).decide(ctx); err != nil {
		return err
	} else if part.Move == nil {
		return refusal.New(render.AbsorbUnstackable(part.Step))
	}
	head, err := c.Repo.Mirror.ReadCommit(ctx, part.Move.To)
	if err == nil && head.Tree != part.Inherited {
		return refusal.New(render.AbsorbInexact(p))
	}
	part.Restacked, part.fork = head.ID, parent.Move.To
	return err
}

// commit adds a part's own share, if it has one.
func (a *Absorption) commit(ctx context.Context, part *Part, message string) error {
	if part.Tree == part.Inherited {
		return nil
	}
	repo := a.chains.Repo
	if fork, err := repo.Mirror.ReadCommit(ctx, part.fork); err != nil {
		return err
	} else if fork.Tree == part.Tree && part.Hunks != nil {
		return refusal.New(render.AbsorbEmpties(part.PR))
	}
	commit, err := repo.Mirror.WriteCommit(ctx, git.Commit{Tree: part.Tree, Parents: []string{part.Restacked}, Message: message}, repo.By)
	if err != nil {
		return err
	}
	part.Commit, part.Copies = commit, append(part.Copies, Describe(commit))
	part.Move.To, part.Move.Absorbed = commit.ID, true
	return repo.CheckCommits(ctx, part.PR.Branch, part.Rules, commit)
}
