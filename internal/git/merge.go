package git

import (
	"context"
	"io/fs"
	"slices"
	"strings"
)

// FileMerger merges some files by what they mean, where lines would mislead.
type FileMerger interface {
	// Handles may look at the sides that are merged.
	Handles(path string, sides ...fs.FS) bool
	// Merge takes nil for an absent file. If it fails, git's merge of the lines stands.
	Merge(ctx context.Context, path string, base, ours, theirs []byte) (merged []byte, clean bool, err error)
}

// Replayer copies commits onto other commits in a mirror, with no checkout.
type Replayer struct {
	Repo  *Repo
	By    Committer
	Files FileMerger
}

// ConflictError means that a commit does not apply.
type ConflictError struct {
	Commit Commit
	Files  []string
}

func (e *ConflictError) Error() string {
	return "commit " + e.Commit.ID + " conflicts in " + strings.Join(e.Files, ", ")
}

// merge is git's verdict on a merge, which the FileMerger may then amend.
type merge struct {
	tree      string
	conflicts []string
	notes     []ConflictNote
	// both lists the files whose content both sides changed, in conflict or not.
	both []string
	// byMeaning lists those that the FileMerger settled, and mended those of them in which git saw a conflict.
	byMeaning, mended []string
}

// scratchCommitter makes the commits that are never pushed.
var scratchCommitter = Committer{Name: "harness", Email: "harness@invalid"}

// throwaway writes a commit that no ref will hold. Its parents choose the merge base, which
// git 2.39 has no option for.
func (p *Replayer) throwaway(ctx context.Context, tree string, parents ...string) (string, error) {
	c, err := p.Repo.WriteCommit(ctx, Commit{Tree: tree, Parents: parents}, scratchCommitter)
	return c.ID, err
}

// merge merges two commits. bases are their merge bases, or nil if unknown.
func (p *Replayer) merge(ctx context.Context, ours, theirs string, bases []string) (merge, error) {
	result, err := p.Repo.mergeTree(ctx, ours, theirs)
	if err != nil {
		return result, err
	}
	for _, path := range result.both {
		if !p.Files.Handles(path, p.Repo.FS(ctx, ours), p.Repo.FS(ctx, theirs)) {
			continue
		}
		if bases == nil {
			bases, err = p.Repo.MergeBases(ctx, ours, theirs)
			if err != nil {
				return result, err
			}
		}
		if err := p.mergeFile(ctx, &result, path, bases, ours, theirs); err != nil {
			return result, err
		}
	}
	return result, nil
}

func (p *Replayer) mergeFile(ctx context.Context, result *merge, path string, bases []string, ours, theirs string) error {
	base, err := p.baseFile(ctx, path, bases)
	if err != nil {
		return err
	}
	ourFile, err := p.Repo.readFile(ctx, ours, path)
	if err != nil {
		return err
	}
	theirFile, err := p.Repo.readFile(ctx, theirs, path)
	if ourFile == nil || theirFile == nil { // renamed on one side, which only git can follow
		return err
	}
	merged, clean, unreadable := p.Files.Merge(ctx, path, base, ourFile, theirFile)
	conflict := slices.Index(result.conflicts, path)
	switch {
	case unreadable != nil:
		return ctx.Err()
	case !clean && conflict < 0:
		result.conflicts = append(result.conflicts, path)
	case clean && conflict >= 0:
		result.conflicts = slices.Delete(result.conflicts, conflict, conflict+1)
		result.mended = append(result.mended, path)
	}
	if clean {
		result.byMeaning = append(result.byMeaning, path)
		result.tree, err = p.Repo.PutFile(ctx, result.tree, path, merged)
	}
	return err
}

// baseFile is path in the merge of bases, as git makes one virtual base of several.
func (p *Replayer) baseFile(ctx context.Context, path string, bases []string) ([]byte, error) {
	if len(bases) == 0 {
		return nil, nil
	}
	first, err := p.Repo.readFile(ctx, bases[0], path)
	if err != nil || len(bases) == 1 {
		return first, err
	}
	rest, err := p.baseFile(ctx, path, bases[1:])
	if err != nil {
		return nil, err
	}
	older, err := p.Repo.MergeBases(ctx, bases[0], bases[1:]...)
	if err != nil {
		return nil, err
	}
	oldest, err := p.baseFile(ctx, path, older)
	if err != nil {
		return nil, err
	}
	if merged, clean, unreadable := p.Files.Merge(ctx, path, oldest, first, rest); unreadable == nil && clean {
		return merged, nil
	}
	return oldest, ctx.Err()
}

// apply merges the change from base to c into tree. An empty base is nothing at all.
func (p *Replayer) apply(ctx context.Context, tree, base string, c Commit) (merge, error) {
	bases := []string{}
	if base != "" {
		from, err := p.Repo.ReadCommit(ctx, base)
		switch {
		case err != nil:
			return merge{}, err
		case from.Tree == tree:
			return merge{tree: c.Tree}, nil
		case from.Tree == c.Tree:
			return merge{tree: tree}, nil
		}
		if merged, err := p.Repo.mergeApart(ctx, from.Tree, tree, c.Tree); merged != "" || err != nil {
			return merge{tree: merged}, err
		}
		bases = append(bases, base)
	}
	ours, err := p.throwaway(ctx, tree, bases...)
	if err != nil {
		return merge{}, err
	}
	theirs := c.ID
	if !slices.Equal(c.Parents, bases) {
		theirs, err = p.throwaway(ctx, c.Tree, bases...)
		if err != nil {
			return merge{}, err
		}
	}
	return p.merge(ctx, ours, theirs, bases)
}

// AddsNothing reports whether head already has the change that span makes.
func (p *Replayer) AddsNothing(ctx context.Context, head string, span Span) (bool, error) {
	onto, err := p.Repo.ReadCommit(ctx, head)
	if err != nil {
		return false, err
	}
	last, err := p.Repo.ReadCommit(ctx, span.To)
	if err != nil {
		return false, err
	}
	result, err := p.apply(ctx, onto.Tree, span.From, last)
	return len(result.conflicts) == 0 && result.tree == onto.Tree, err
}

// Conflicts lists the files in which two commits conflict. If the FileMerger
// settles them all, they are mendable. If not, it lists only the others.
func (p *Replayer) Conflicts(ctx context.Context, ours, theirs string) (files []string, mendable bool, err error) {
	result, err := p.merge(ctx, ours, theirs, nil)
	if len(result.conflicts) > 0 {
		return result.conflicts, false, err
	}
	return result.mended, len(result.mended) > 0, err
}
