package git

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxHunkedBytes is the largest file whose change is taken apart.
const maxHunkedBytes = 8 << 20

// lineRange counts from 0, and ends before end. An empty one lies between two lines.
type lineRange struct{ start, end int }

// edit is a hunk of a diff that has no context.
type edit struct{ before, after lineRange }

// pathChange is a line of a raw diff. from is the path that it had before.
type pathChange struct {
	from          string
	before, after entry
}

// pathChanges maps each path that a span writes to its change. It follows renames.
func (r *Repo) pathChanges(ctx context.Context, span Span) (map[string]pathChange, error) {
	out, err := r.run(ctx, "diff-tree", "-r", "-z", "--raw", "--find-renames", "--end-of-options", span.From, span.To)
	changes := map[string]pathChange{}
	for fields := splitNUL(out); err == nil && len(fields) > 1; fields = fields[2:] {
		about := strings.Fields(fields[0][1:]) // two modes, two ids and a status
		change := pathChange{from: fields[1], before: entry{mode: about[0], id: about[2]}, after: entry{mode: about[1], id: about[3]}}
		if about[4][0] == 'R' {
			fields = fields[1:]
		}
		changes[fields[1]] = change
	}
	return changes, err
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@`)

// edits lists the hunks of a change, in order. It reports false unless both sides are text files of a size for that.
func (r *Repo) edits(ctx context.Context, change pathChange) (edits []edit, byLine bool, err error) {
	for _, side := range []entry{change.before, change.after} {
		if !side.isFile() {
			return nil, false, nil
		}
		if obj, err := r.catFile(ctx, false, side.id); err != nil || obj.size > maxHunkedBytes {
			return nil, false, err
		}
	}
	if change.before.id == change.after.id {
		return nil, true, nil
	}
	// A merge uses this algorithm, so it sees the same hunks.
	out, err := r.run(ctx, "diff", "--unified=0", "--inter-hunk-context=0", "--histogram", "--no-color", "--no-ext-diff", "--no-textconv", change.before.id, change.after.id)
	for _, header := range hunkHeader.FindAllStringSubmatch(out, -1) {
		edits = append(edits, edit{parseRange(header[1], header[2]), parseRange(header[3], header[4])})
	}
	return edits, edits != nil, err
}

// parseRange takes the halves of "12,3". A header names the first line, or the one before a range that is empty.
func parseRange(line, count string) lineRange {
	first, _ := strconv.Atoi(line)
	size := 1
	if count != "" {
		size, _ = strconv.Atoi(count[1:])
	}
	if size > 0 {
		first--
	}
	return lineRange{first, first + size}
}

// behind returns where some lines were before the edits. It reports false if one of those wrote or borders on them.
func (l lineRange) behind(edits []edit) (lineRange, bool) {
	next, _ := slices.BinarySearchFunc(edits, l.start, func(e edit, start int) int { return e.after.end - start })
	if next < len(edits) && edits[next].after.start <= l.end {
		return l, false
	}
	shift := 0
	if next > 0 {
		shift = edits[next-1].before.end - edits[next-1].after.end
	}
	return lineRange{l.start + shift, l.end + shift}, true
}

// blobLines keeps each line's end as it is.
func (r *Repo) blobLines(ctx context.Context, id string) ([][]byte, error) {
	obj, err := r.catFile(ctx, true, id)
	return slices.Collect(bytes.Lines(obj.data)), err
}
