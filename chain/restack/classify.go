package restack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
)

// replicaLag is how long after a merge its commit may be missing from what git serves.
const replicaLag = 10 * time.Minute

// classified is a pull request's history, taken apart.
type classified struct {
	ancestors []*graph.PR
	// ancestorHeads are the heads of those, and trunk that of the branch below the chain.
	ancestorHeads []string
	trunk         string
	// superseded are commits that it holds, and that a merge has accounted for.
	superseded []string
	// originals has what each changed copy of a parent's commit is to be measured from, if it is kept.
	originals map[string]original
	// commits are above all of those; sorted has their fates, in the same order.
	commits []git.Commit
	sorted  []chain.Sorted
}

// hasMerges counts a root commit as a merge.
func hasMerges(commits []git.Commit) bool {
	return slices.ContainsFunc(commits, func(c git.Commit) bool { return len(c.Parents) != 1 })
}

func (h *classified) allOwn() bool {
	return !slices.ContainsFunc(h.sorted, func(s chain.Sorted) bool { return s.Fate != chain.Own })
}

func (p *planner) classify(ctx context.Context) (*classified, error) {
	pr := p.step.PR
	h := &classified{ancestors: p.Graph.Ancestors(p.step.Node), trunk: p.Snapshot.Heads[p.step.Root().Onto]}
	evidence := chain.Evidence{Kept: pr.Kept}
	for _, ancestor := range h.ancestors {
		has, err := p.obtainHead(ctx, ancestor)
		if has && err == nil {
			has, err = p.stillLanded(ctx, h, ancestor)
		}
		if err != nil {
			return nil, err
		}
		if has {
			h.ancestorHeads = append(h.ancestorHeads, ancestor.Head)
		}
		evidence.Had = append(evidence.Had, ancestor.Had...)
	}
	if err := p.listCommits(ctx, h); err != nil {
		return nil, err
	}
	evidence.Commits = describe(h.commits...)
	h.sorted = chain.Sort(evidence)
	if len(h.commits) == 0 || h.ancestorHeads == nil || h.allOwn() && slices.Contains(h.ancestorHeads, h.commits[0].FirstParent()) {
		return h, nil // the usual case: it sits right on a final head
	}
	if err := p.addAncestorCommits(ctx, &evidence, h.ancestorHeads); err != nil {
		return nil, err
	}
	h.sorted = chain.Sort(evidence)
	if err := p.findOriginals(ctx, h, evidence.Had); err != nil {
		return nil, err
	}
	return h, p.inheritSquashed(ctx, h)
}

// listCommits leaves out what merges have accounted for: the bot's, and those
// that take their first parent's files as they are, as the commands for a restack by hand make one.
func (p *planner) listCommits(ctx context.Context, h *classified) (err error) {
	pr := p.step.PR
	// A push by hand may have taken some away.
	h.superseded, err = filter(pr.Superseded, func(id string) (bool, error) { return p.Repo.Holds(ctx, pr.Head, id) })
	if err != nil {
		return err
	}
	list := func() error {
		h.commits, err = p.Repo.Mirror.Log(ctx, []string{pr.Head}, slices.Concat([]string{h.trunk}, h.ancestorHeads, h.superseded)...)
		return err
	}
	if err := list(); err != nil {
		return err
	}
	known := len(h.superseded)
	for _, c := range h.commits {
		if len(c.Parents) < 2 || c.Subject() != render.JoinSubject {
			continue
		}
		if first, err := p.Repo.Mirror.ReadCommit(ctx, c.Parents[0]); err != nil {
			return err
		} else if first.Tree == c.Tree {
			h.superseded = append(h.superseded, c.Parents[1:]...)
		}
	}
	if len(h.superseded) == known {
		return nil
	}
	return list()
}

// obtainHead gets an ancestor's head, and makes sure that its merge has reached the mirror.
func (p *planner) obtainHead(ctx context.Context, ancestor *graph.PR) (bool, error) {
	if ancestor.State != forge.Merged {
		return true, nil // it was planned before this step
	}
	if ancestor.Landed != "" && ancestor.Base == p.step.Onto && time.Since(ancestor.MergedAt) < replicaLag && p.parent == nil {
		if landed, err := p.Repo.Mirror.HasCommit(ctx, ancestor.Landed); err != nil {
			return false, err
		} else if !landed {
			return false, fmt.Errorf("the merge of %s has not reached %s yet", ancestor.Link, ancestor.Base)
		}
	}
	has, err := p.Repo.Obtain(ctx, ancestor.Head, ancestor.HeadRef)
	if has && err == nil {
		err = p.recordHeads(ctx, ancestor)
	}
	return has, err
}

// addAncestorCommits adds the commits that the child lacks, and the patch-ids of those that could be copies of each other.
func (p *planner) addAncestorCommits(ctx context.Context, e *chain.Evidence, heads []string) error {
	lacking, err := p.Repo.Mirror.Log(ctx, heads, p.step.PR.Head)
	if err != nil {
		return err
	}
	marks := map[string]bool{}
	var spans []git.Span
	for _, c := range e.Commits {
		marks[c.Author], marks[c.Subject] = true, true
		spans = append(spans, git.Span{To: c.ID})
	}
	for _, c := range describe(lacking...) {
		if marks[c.Author] || marks[c.Subject] {
			e.Final = append(e.Final, c)
			spans = append(spans, git.Span{To: c.ID})
		}
	}
	ids, err := p.Repo.Mirror.PatchIDs(ctx, spans, 3)
	for _, commits := range [][]chain.Commit{e.Commits, e.Final} {
		for i := range commits {
			commits[i].Patch = ids[commits[i].ID]
		}
	}
	return err
}

// inheritSquashed clears the commits that a parent squashed or folded away:
// those whose change, taken together, a final head already has.
func (p *planner) inheritSquashed(ctx context.Context, h *classified) error {
	var abandoned []int
	for i, s := range h.sorted {
		if s.Fate == chain.Abandoned {
			abandoned = append(abandoned, i)
		}
	}
	if abandoned == nil {
		return nil
	}
	span := git.Span{From: h.commits[abandoned[0]].FirstParent(), To: h.commits[abandoned[len(abandoned)-1]].ID}
	for _, ancestor := range h.ancestors {
		if !ancestor.OnceHad(span.To) || !slices.Contains(h.ancestorHeads, ancestor.Head) {
			continue
		}
		if excused, err := p.replayer.AddsNothing(ctx, ancestor.Head, span); !excused {
			return err
		}
		for _, i := range abandoned {
			h.sorted[i].Fate = chain.Inherited
		}
		break
	}
	return nil
}
