package git

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Hunk is a piece of a change that belongs to an earlier one.
type Hunk struct {
	// Path is its file at the top of the line. OwnPath and Line are where it is in its owner.
	Path, OwnPath string
	Line          int
}

// Share is what one span of a line gets of a change.
type Share struct {
	Hunks []Hunk
	// Inherited is the span's last tree with the hunks of the spans below it, and Tree has its own too.
	Inherited, Tree string
}

// Absorb divides the change from the top of a line of spans to the commit work, as git absorb would.
// The spans come from the bottom, and each begins where the last ended.
//
// A hunk sinks until it meets a span that wrote its lines or those next to them. The last span keeps
// those that meet none, and all that is no edit of lines: a new, deleted, renamed or binary file, a link or a mode.
// It also keeps a file that has, or once had, a path for which stays is true.
func (r *Repo) Absorb(ctx context.Context, line []Span, work string, stays func(path string) bool) ([]Share, error) {
	a := absorber{Repo: r, stays: stays, shares: make([]Share, len(line))}
	for i, span := range line {
		changes, err := r.pathChanges(ctx, span)
		if err != nil {
			return nil, err
		}
		head, err := r.ReadCommit(ctx, span.To)
		if err != nil {
			return nil, err
		}
		a.changes, a.shares[i] = append(a.changes, changes), Share{Inherited: head.Tree, Tree: head.Tree}
	}
	top := len(line) - 1
	changes, err := r.pathChanges(ctx, Span{From: line[top].To, To: work})
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		if change := changes[path]; change.from == path {
			if err := a.divide(ctx, change); err != nil {
				return nil, err
			}
		}
	}
	last, err := r.ReadCommit(ctx, work)
	a.shares[top].Tree = last.Tree
	return a.shares, err
}

type absorber struct {
	*Repo
	stays func(path string) bool
	// changes and shares have an entry for each span.
	changes []map[string]pathChange
	shares  []Share
}

// sinking is a hunk on its way down.
type sinking struct {
	text []byte
	// at has the lines that it replaces at the end of each span that it has reached.
	at    map[int]lineRange
	owner int
}

// divide shares out the hunks of one file.
func (a *absorber) divide(ctx context.Context, change pathChange) error {
	paths := a.pathsOf(change.from)
	if paths == nil {
		return nil
	}
	edits, _, err := a.edits(ctx, change)
	if edits == nil || err != nil {
		return err
	}
	lines, err := a.blobLines(ctx, change.after.id)
	if err != nil {
		return err
	}
	top := len(a.shares) - 1
	hunks := make([]*sinking, len(edits))
	for i, e := range edits {
		hunks[i] = &sinking{text: bytes.Join(lines[e.after.start:e.after.end], nil), at: map[int]lineRange{top: e.before}, owner: top}
	}
	if err := a.sink(ctx, paths, slices.Clone(hunks)); err != nil {
		return err
	}
	for _, h := range hunks {
		if share := &a.shares[h.owner]; h.owner < top {
			share.Hunks = append(share.Hunks, Hunk{Path: change.from, OwnPath: paths[h.owner], Line: h.at[h.owner].start + 1})
		}
	}
	for i := range a.shares {
		share := &a.shares[i]
		share.Inherited, err = a.patched(ctx, share.Inherited, paths[i], i, ownedBelow(hunks, i))
		if err == nil && i < top {
			share.Tree, err = a.patched(ctx, share.Tree, paths[i], i, ownedBelow(hunks, i+1))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func ownedBelow(hunks []*sinking, span int) []*sinking {
	return slicesx.Filter(hunks, func(h *sinking) bool { return h.owner < span })
}

// pathsOf has a file's path at the end of each span, or is nil if none of its hunks can leave the last.
func (a *absorber) pathsOf(path string) []string {
	paths, writtenBelow := make([]string, len(a.changes)), false
	for i, changes := range slices.Backward(a.changes) {
		paths[i] = path
		if change, written := changes[path]; written {
			path, writtenBelow = change.from, i < len(paths)-1
		}
	}
	if !writtenBelow || slices.ContainsFunc(slices.Compact(slices.Clone(paths)), a.stays) {
		return nil
	}
	return paths
}

// sink gives each hunk the owner that it meets. A change that has no hunks is met by all.
func (a *absorber) sink(ctx context.Context, paths []string, hunks []*sinking) (err error) {
	for i := len(paths) - 1; i >= 0 && len(hunks) > 0; i-- {
		var edits []edit
		byLine := true
		if change, written := a.changes[i][paths[i]]; written {
			edits, byLine, err = a.edits(ctx, change)
			if err != nil {
				return err
			}
		}
		var passing []*sinking
		for _, h := range hunks {
			if before, passes := h.at[i].behind(edits); passes && byLine {
				h.at[i-1], passing = before, append(passing, h)
			} else {
				h.owner = i
			}
		}
		hunks = passing
	}
	return nil
}

// patched returns a span's tree with hunks applied to one file.
func (a *absorber) patched(ctx context.Context, tree, path string, span int, hunks []*sinking) (string, error) {
	if len(hunks) == 0 {
		return tree, nil
	}
	file, err := a.lookup(ctx, tree, path)
	if err != nil {
		return "", err
	}
	lines, err := a.blobLines(ctx, file.id)
	if err != nil {
		return "", err
	}
	var pieces [][]byte
	done := 0
	for _, h := range hunks {
		pieces, done = append(append(pieces, lines[done:h.at[span].start]...), h.text), h.at[span].end
	}
	file.id, err = a.write(ctx, blobObject, bytes.Join(append(pieces, lines[done:]...), nil))
	if err != nil {
		return "", err
	}
	return a.put(ctx, tree, path, file)
}
