package git

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// History is what a restack keeps of a branch: picks, then all that is above the settled commits.
type History struct {
	Picks   []Pick
	Settled []string
	// Own lists the commits above Settled, parents first.
	Own []Commit
}

// Rough is the outcome of a restack, with its conflicts left in the files.
type Rough struct {
	Sides
	// Commit has both sides as parents, so that a checkout of it can show them.
	Commit    string     `json:"commit"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

// Paths lists the files in conflict.
func (r Rough) Paths() []string {
	return slicesx.Map(r.Conflicts, func(c Conflict) string { return c.Path })
}

// Changes lists the files in conflict, and all others in which it differs from its new base.
func (r Rough) Changes(ctx context.Context, repo *Repo) ([]string, error) {
	changed, err := repo.ChangedPaths(ctx, Span{From: r.Onto, To: r.Commit})
	return slicesx.Union(changed, r.Paths()), err
}

// Conflict is zero for a path that has none.
func (r Rough) Conflict(path string) Conflict {
	return slicesx.Find(r.Conflicts, func(c Conflict) bool { return c.Path == path })
}

// stage is the files after one commit of a history, with all conflicts that are in them.
type stage struct {
	Pick
	merge
	// target is what an own commit was merged with.
	target string
}

// stages goes on past conflicts. Own commits are each merged as a whole, so
// that a line which several of them change is in conflict only once.
func (p *Replayer) stages(ctx context.Context, onto string, h History) ([]stage, error) {
	base, err := p.Repo.ReadCommit(ctx, onto)
	if err != nil {
		return nil, err
	}
	var stages []stage
	picked := merge{tree: base.Tree}
	after := func(m merge, c Commit) merge {
		p.Repo.nameSides(ctx, m.notes, c)
		return merge{tree: m.tree, conflicts: slicesx.Union(picked.conflicts, m.conflicts), notes: slices.Concat(picked.notes, m.notes)}
	}
	for _, pick := range h.Picks {
		m, err := p.apply(ctx, picked.tree, pick.base(), pick.Commit)
		if err != nil {
			return nil, err
		}
		picked = after(m, pick.Commit)
		stages = append(stages, stage{Pick: pick, merge: picked})
	}
	target, err := p.throwaway(ctx, picked.tree, append([]string{onto}, h.Settled...)...)
	if err != nil {
		return nil, err
	}
	for _, c := range h.Own {
		m, err := p.merge(ctx, target, c.ID, nil)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage{Pick{Commit: c}, after(m, c), target})
	}
	return stages, nil
}

// Rough puts all of a history's change on a new base. It has no conflicts
// if later commits take back what earlier ones conflict in.
func (p *Replayer) Rough(ctx context.Context, sides Sides, h History) (Rough, error) {
	h.Own = h.Own[max(0, len(h.Own)-1):]
	stages, err := p.stages(ctx, sides.Onto, h)
	if err != nil {
		return Rough{}, err
	}
	last, rough := stages[len(stages)-1], Rough{Sides: sides}
	for _, path := range last.conflicts {
		if err := p.markByMeaning(ctx, &last, path); err != nil {
			return rough, err
		}
		conflict, err := p.Repo.label(ctx, &last.merge, path, sides)
		if err != nil {
			return rough, err
		}
		rough.Conflicts = append(rough.Conflicts, conflict)
	}
	c, err := p.Repo.WriteCommit(ctx, Commit{Tree: last.tree, Parents: []string{sides.Onto, sides.Head}, Message: "Restack, with the conflicts left in\n"}, p.By)
	rough.Commit = c.ID
	return rough, err
}

// markByMeaning leaves in conflict only what the FileMerger cannot settle of a file.
func (p *Replayer) markByMeaning(ctx context.Context, s *stage, path string) error {
	if s.target == "" || !p.Files.Handles(path, p.Repo.FS(ctx, s.target), p.Repo.FS(ctx, s.ID)) {
		return nil
	}
	bases, err := p.Repo.MergeBases(ctx, s.target, s.ID)
	if err != nil {
		return err
	}
	base, err := p.baseFile(ctx, path, bases)
	if err != nil {
		return err
	}
	var sides [2][]byte
	for i, commit := range []string{s.target, s.ID} {
		sides[i], err = p.Repo.readFile(ctx, commit, path)
		if sides[i] == nil {
			return err
		}
	}
	if merged, _, unreadable := p.Files.Merge(ctx, path, base, sides[0], sides[1]); unreadable == nil && sideLine.Match(merged) {
		s.tree, err = p.Repo.PutFile(ctx, s.tree, path, merged)
	}
	return err
}

// ReplayResolved copies a history onto a commit so that it ends in the resolved
// tree. A commit that the resolution leaves empty stays, with its author and
// message; only one whose change the base has anyway is left out.
func (p *Replayer) ReplayResolved(ctx context.Context, onto string, h History, resolved string) (Replayed, error) {
	stages, err := p.stages(ctx, onto, h)
	if err != nil {
		return Replayed{}, err
	}
	stages[len(stages)-1].tree = resolved
	for i := len(stages) - 2; i >= 0; i-- {
		if err := p.settle(ctx, &stages[i], stages[i+1]); err != nil {
			return Replayed{}, err
		}
	}
	done, picked := Replayed{Head: onto}, onto
	copies := map[string]string{}
	for _, s := range stages {
		c := s.Commit
		c.Tree, c.Parents = s.tree, []string{picked}
		if s.target != "" {
			c.Parents, err = p.copiedParents(ctx, s.Commit, copies, picked, s.target)
			if err != nil {
				return Replayed{}, err
			}
		}
		if err := p.addResolved(ctx, &done, onto, s.Pick, c); err != nil {
			return Replayed{}, err
		}
		if s.target == "" {
			picked = done.Head
		} else {
			copies[s.ID] = done.Head
		}
	}
	return done, nil
}

// settle gives a stage its conflicting files from the next, which is resolved.
// Where it can, it first takes that commit's own change out of them.
func (p *Replayer) settle(ctx context.Context, s *stage, next stage) (err error) {
	if len(s.conflicts) == 0 {
		return nil
	}
	s.tree, err = p.Repo.CopyPaths(ctx, s.tree, next.tree, s.conflicts)
	if err != nil || len(next.Parents) != 1 {
		return err
	}
	before, err := p.Repo.ReadCommit(ctx, next.base())
	if err != nil {
		return err
	}
	undone, err := p.apply(ctx, next.tree, next.ID, before)
	if err != nil {
		return err
	}
	clean := slices.DeleteFunc(slices.Clone(s.conflicts), func(path string) bool { return slices.Contains(undone.conflicts, path) })
	s.tree, err = p.Repo.CopyPaths(ctx, s.tree, undone.tree, clean)
	return err
}

// addResolved is addUnlessEmptied, but keeps a commit that only the resolution has emptied.
func (p *Replayer) addResolved(ctx context.Context, done *Replayed, onto string, original Pick, c Commit) error {
	emptied, err := p.becameEmpty(ctx, original.Commit, c)
	if emptied && err == nil && len(original.Parents) == 1 {
		emptied, err = p.AddsNothing(ctx, onto, Span{From: original.base(), To: original.ID})
	}
	if err != nil {
		return err
	}
	return p.add(ctx, done, original.Commit, c, emptied)
}
