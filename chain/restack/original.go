package restack

import (
	"context"
	"errors"
	"slices"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/internal/git"
)

// original is the parent's commit that a child has a changed copy of, as it
// would be in the copy's place. What lies between the two is the child's fix.
type original struct {
	id string
	// unclear lists the copy's files if it cannot be told which version was copied.
	unclear []string
}

func (p *planner) findOriginals(ctx context.Context, h *classified, had []chain.Commit) error {
	h.originals = map[string]original{}
	for i, s := range h.sorted {
		if s.Twin == nil || !p.step.PR.Answered(s.ID) {
			continue
		}
		versions := slices.DeleteFunc(slices.Clone(had), func(c chain.Commit) bool { return !c.Alike(s.Commit) || c.ID == s.Twin.ID })
		ids, err := p.inMirror(ctx, append(idsOf(versions), s.Twin.ID)...)
		if err != nil {
			return err
		}
		h.originals[s.ID], err = p.originalOf(ctx, h.commits[i], ids)
		if err != nil {
			return err
		}
	}
	return nil
}

// originalOf chooses among the versions, oldest first, of the parent's commit.
// Where they differ, it is the last that the child was ever built on. The wrong
// one would undo the parent's amendment, or lose the fix.
func (p *planner) originalOf(ctx context.Context, copied git.Commit, versions []string) (original, error) {
	own, err := p.inMirror(ctx, idsOf(p.step.PR.Had)...)
	if err != nil {
		return original{}, err
	}
	byTree, builtOn := map[string]string{}, ""
	for _, id := range versions {
		inPlace, err := p.inPlaceOf(ctx, copied, id)
		if _, conflict := errors.AsType[*git.ConflictError](err); conflict {
			continue
		} else if err != nil {
			return original{}, err
		}
		byTree[inPlace.Tree] = inPlace.ID
		if held, err := p.Repo.Mirror.Log(ctx, []string{id}, own...); err != nil {
			return original{}, err
		} else if len(held) == 0 {
			builtOn = inPlace.ID
		}
	}
	for _, id := range byTree {
		if len(byTree) == 1 {
			return original{id: id}, nil
		}
	}
	if builtOn != "" {
		return original{id: builtOn}, nil
	}
	files, err := p.Repo.Mirror.TouchedPaths(ctx, []string{copied.ID})
	return original{unclear: files}, err
}

func (p *planner) inPlaceOf(ctx context.Context, copied git.Commit, version string) (git.Commit, error) {
	c, err := p.Repo.Mirror.ReadCommit(ctx, version)
	if err != nil || c.FirstParent() == copied.FirstParent() {
		return c, err
	}
	done, err := p.replayer.Replay(ctx, copied.FirstParent(), []git.Pick{{Commit: c}})
	if err != nil {
		return c, err
	}
	return p.Repo.Mirror.ReadCommit(ctx, done.Head)
}
