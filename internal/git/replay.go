package git

import (
	"cmp"
	"context"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Pick is a commit to copy.
type Pick struct {
	Commit
	// Against is the commit that its change is measured from, if not its first parent.
	Against string
}

// Picks measures each commit from its first parent.
func Picks(commits []Commit) []Pick {
	return slicesx.Map(commits, func(c Commit) Pick { return Pick{Commit: c} })
}

func (k Pick) base() string { return cmp.Or(k.Against, k.FirstParent()) }

// Replayed is the outcome of copying commits.
type Replayed struct {
	Head string
	// Copies are the new commits, parents first.
	Copies []Commit
	// Emptied are the originals that were left out because nothing remained of them.
	Emptied []Commit
}

// Replay copies picks onto a commit, one after another, as git rebase does: a
// commit that becomes empty is dropped, and one that was empty is kept.
func (p *Replayer) Replay(ctx context.Context, onto string, picks []Pick) (Replayed, error) {
	tip, err := p.Repo.ReadCommit(ctx, onto)
	if err != nil {
		return Replayed{}, err
	}
	trees, err := p.pickTrees(ctx, tip, picks)
	if err != nil {
		return Replayed{}, err
	}
	done := Replayed{Head: tip.ID}
	for i, pick := range picks {
		c := pick.Commit
		c.Tree, c.Parents = trees[i], []string{done.Head}
		if err := p.addUnlessEmptied(ctx, &done, pick.Commit, c); err != nil {
			return Replayed{}, err
		}
	}
	return done, nil
}

// pickTrees returns the tree after each pick.
func (p *Replayer) pickTrees(ctx context.Context, onto Commit, picks []Pick) ([]string, error) {
	trees := make([]string, len(picks))
	last := merge{tree: onto.Tree}
	var byMeaning []string
	unbroken := true
	for i, pick := range picks {
		var err error
		last, err = p.apply(ctx, last.tree, pick.base(), pick.Commit)
		if err != nil {
			return nil, err
		}
		if len(last.conflicts) > 0 {
			return nil, &ConflictError{Commit: pick.Commit, Files: last.conflicts}
		}
		trees[i], byMeaning = last.tree, append(byMeaning, last.byMeaning...)
		unbroken = unbroken && (i == 0 || pick.base() == picks[i-1].ID)
	}
	if len(picks) < 2 || !unbroken || picks[0].base() == "" {
		return trees, nil
	}
	// Merges by meaning, step by step, need not add up to the merge of the tips, which is the one that counts.
	for _, path := range slicesx.Union(byMeaning) {
		if err := p.mergeFile(ctx, &last, path, []string{picks[0].base()}, onto.ID, picks[len(picks)-1].ID); err != nil {
			return nil, err
		}
	}
	trees[len(trees)-1] = last.tree
	return trees, nil
}

// add writes c as the copy of original, or leaves it out if it is emptied.
func (p *Replayer) add(ctx context.Context, done *Replayed, original, c Commit, emptied bool) error {
	if emptied {
		done.Head, done.Emptied = c.Parents[0], append(done.Emptied, original)
		return nil
	}
	c, err := p.Repo.WriteCommit(ctx, c, p.By)
	done.Head, done.Copies = c.ID, append(done.Copies, c)
	return err
}

// addUnlessEmptied is add for a copy that is emptied if it changes nothing, and its original did.
func (p *Replayer) addUnlessEmptied(ctx context.Context, done *Replayed, original, c Commit) error {
	emptied, err := p.becameEmpty(ctx, original, c)
	if err != nil {
		return err
	}
	return p.add(ctx, done, original, c, emptied)
}

func (p *Replayer) becameEmpty(ctx context.Context, original, copied Commit) (bool, error) {
	empty, err := p.isEmpty(ctx, copied)
	if !empty {
		return false, err
	}
	wasEmpty, err := p.isEmpty(ctx, original)
	return !wasEmpty, err
}

func (p *Replayer) isEmpty(ctx context.Context, c Commit) (bool, error) {
	if len(c.Parents) != 1 {
		return false, nil
	}
	parent, err := p.Repo.ReadCommit(ctx, c.Parents[0])
	return parent.Tree == c.Tree, err
}
