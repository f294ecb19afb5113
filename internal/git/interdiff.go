package git

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
)

// Interdiff is how a change differs from an earlier version of it, with nothing of what differs between their bases.
type Interdiff struct {
	// Edits lead from the earlier change, as it would be on the later base, to the later change.
	Edits Span
	// Conflicts are the files in which the earlier change does not apply there. Edits start from their markers.
	Conflicts []string
	// Shed takes out of the earlier change what the later base has itself. It is zero if the
	// base is the same, and after a conflict, in which git may have moved files aside.
	Shed Span
}

// Interdiff compares two versions of a change. The spans that it returns are of trees.
func (p *Replayer) Interdiff(ctx context.Context, earlier, later Span) (Interdiff, error) {
	commits, err := p.Repo.readCommits(ctx, []string{earlier.From, earlier.To, later.From, later.To})
	if err != nil {
		return Interdiff{}, err
	}
	oldBase, oldHead, newBase, newHead := commits[0], commits[1], commits[2], commits[3]
	moved, err := p.apply(ctx, newBase.Tree, oldBase.ID, oldHead)
	diff := Interdiff{Edits: Span{From: moved.tree, To: newHead.Tree}, Conflicts: moved.conflicts}
	if err != nil || oldBase.Tree == newBase.Tree || len(moved.conflicts) > 0 {
		return diff, err
	}
	// What does not come back to the old base is what the new one has absorbed.
	back, err := p.apply(ctx, oldBase.Tree, newBase.ID, Commit{Tree: moved.tree})
	if err == nil && len(back.conflicts) == 0 {
		diff.Shed = Span{From: oldHead.Tree, To: back.tree}
	}
	return diff, err
}

// ClosestBase returns what head's own change is measured from, given the last commits in it that are not
// its own: one of them, or a commit of the mirror alone that merges them all, whichever leaves the smallest change.
func (p *Replayer) ClosestBase(ctx context.Context, head string, bases []string) (string, error) {
	if len(bases) == 1 {
		return bases[0], nil
	}
	joined := bases[0]
	for _, base := range bases[1:] {
		result, err := p.merge(ctx, joined, base, nil)
		if err != nil {
			return "", err
		}
		joined, err = p.throwaway(ctx, result.tree, joined, base)
		if err != nil {
			return "", err
		}
	}
	candidates, sizes := append(slices.Clone(bases), joined), map[string]int{}
	for _, base := range candidates {
		files, err := p.Repo.Stat(ctx, Span{From: base, To: head})
		if err != nil {
			return "", err
		}
		for _, file := range files {
			sizes[base] += file.size()
		}
	}
	return slices.MinFunc(candidates, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) }), nil
}

// size is about how many lines of a patch a file takes.
func (f FileStat) size() int { return f.Added + f.Removed + 10 }

// Shown is a change for people to read.
type Shown struct {
	Patch string
	// Files lists all of the change. It is set only if Patch is a part of it.
	Files []FileStat
}

// bytesPerLine is a generous guess for a line of a patch.
const bytesPerLine = 80

// Show returns a change in at most limit bytes. If it is larger, the patch is
// of its smallest files, so that a generated one does not crowd out the rest.
func (r *Repo) Show(ctx context.Context, span Span, limit int) (shown Shown, err error) {
	if span.From == span.To {
		return Shown{}, nil
	}
	patch, whole, err := r.readablePatch(ctx, span, nil, limit)
	if whole || err != nil {
		return Shown{Patch: patch}, err
	}
	shown.Files, err = r.Stat(ctx, span)
	if err != nil {
		return Shown{}, err
	}
	var paths []string
	room := limit / bytesPerLine
	for _, file := range slices.SortedStableFunc(slices.Values(shown.Files), func(a, b FileStat) int { return cmp.Compare(a.size(), b.size()) }) {
		room -= file.size()
		if room >= 0 || paths == nil {
			paths = append(paths, file.Path)
		}
	}
	patch, _, err = r.readablePatch(ctx, span, paths, limit)
	shown.Patch = patch[:strings.LastIndexByte(patch, '\n')+1]
	return shown, err
}

// A merge in the mirror labels its sides with the ids of throwaway commits.
var (
	oursMarker   = regexp.MustCompile(`(?m)^([- ]<{7}) [0-9a-f]{40,64}\b`)
	theirsMarker = regexp.MustCompile(`(?m)^([- ]>{7}) [0-9a-f]{40,64}\b`)
	indexLine    = regexp.MustCompile(`(?m)^index [0-9a-f]+\.\..*\n`)
)

func (r *Repo) readablePatch(ctx context.Context, span Span, paths []string, limit int) (patch string, whole bool, err error) {
	patch, whole, err = r.headOf(ctx, limit, append([]string{"-c", "core.quotePath=false", "diff-tree", "-p", "--find-renames", "--end-of-options", span.From, span.To, "--"}, paths...))
	patch = oursMarker.ReplaceAllString(indexLine.ReplaceAllString(patch, ""), "$1 the new base")
	return theirsMarker.ReplaceAllString(patch, "$1 the earlier change"), whole, err
}
