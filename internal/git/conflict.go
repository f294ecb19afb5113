package git

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// maxMarkedBytes is the largest file that is searched for conflict markers.
const maxMarkedBytes = 16 << 20

// These follow the markers that open and close a conflict of a rough restack.
const (
	OntoLabel = "the new base"
	HeadLabel = "this pull request"
	// OwnMarkers is an extended regular expression for those two lines.
	OwnMarkers = "^(<{7,} " + OntoLabel + "|>{7,} " + HeadLabel + ")"
)

var (
	// Attributes and nested merges make markers longer. A longer row of equals signs is most often a heading's.
	markerLine = regexp.MustCompile(`(?m)^(?:(?:<{7,}|>{7,}|\|{7,})(?: [^\r\n]*)?|={7})\r?$`)
	sideLine   = regexp.MustCompile(`(?m)^(?:<{7,}|>{7,}) [^\r\n]*`)
	ownMarkers = regexp.MustCompile("(?m)" + OwnMarkers)
	// standInName is how git's notes name a side, which means nothing to a reader.
	standInName = regexp.MustCompile(` [0-9a-f]{40,64}\b`)
)

// ConflictNote is what git says of one conflict.
type ConflictNote struct {
	Paths []string
	Text  string
}

// Conflict is a file that a merge could not settle.
type Conflict struct {
	Path string `json:"path"`
	// Hunks counts its pairs of markers. A conflict of names, modes or binary content has none.
	Hunks  int  `json:"hunks,omitempty"`
	Binary bool `json:"binary,omitempty"`
	// Huge means that it is too large to be searched for markers.
	Huge bool `json:"huge,omitempty"`
	// Notes are git's words on it, and With the other paths that they name.
	Notes []string `json:"notes,omitempty"`
	With  []string `json:"with,omitempty"`
}

// Sides are the commits that a restack joins.
type Sides struct {
	Onto string `json:"onto"`
	Head string `json:"head"`
}

// searchable returns a file's content, unless it is huge.
func (r *Repo) searchable(ctx context.Context, rev, path string) (data []byte, huge bool, err error) {
	e, err := r.lookup(ctx, rev, path)
	if !e.isFile() {
		return nil, false, err
	}
	if obj, err := r.catFile(ctx, false, e.id); err != nil || obj.size > maxMarkedBytes {
		return nil, err == nil, err
	}
	data, err = r.readFile(ctx, rev, path)
	return data, false, err
}

// isBinary is git's own test.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

// label names the sides in a file's new markers, and describes its conflict.
func (r *Repo) label(ctx context.Context, m *merge, path string, sides Sides) (Conflict, error) {
	c := Conflict{Path: path}
	for _, note := range m.notes {
		if slices.Contains(note.Paths, path) {
			c.Notes, c.With = append(c.Notes, note.Text), append(c.With, note.Paths...)
		}
	}
	c.With = slices.DeleteFunc(slicesx.Union(c.With), func(other string) bool { return other == path })
	data, huge, err := r.searchable(ctx, m.tree, path)
	c.Huge, c.Binary = huge, isBinary(data)
	if c.Binary || data == nil {
		return c, err
	}
	old := map[string]bool{}
	for _, side := range []string{sides.Onto, sides.Head} {
		before, _, err := r.searchable(ctx, side, path)
		if err != nil {
			return c, err
		}
		for _, line := range sideLine.FindAll(before, -1) {
			old[string(line)] = true
		}
	}
	data = sideLine.ReplaceAllFunc(data, func(line []byte) []byte {
		marker, _, _ := bytes.Cut(line, []byte(" "))
		switch {
		case old[string(line)]:
			return line
		case line[0] == '>':
			return []byte(string(marker) + " " + HeadLabel)
		}
		c.Hunks++
		return []byte(string(marker) + " " + OntoLabel)
	})
	m.tree, err = r.PutFile(ctx, m.tree, path, data)
	return c, err
}

// nameSides puts words in place of the commits in git's notes on a merge with theirs.
func (r *Repo) nameSides(ctx context.Context, notes []ConflictNote, theirs Commit) {
	for i, note := range notes {
		notes[i].Text = standInName.ReplaceAllStringFunc(strings.TrimSpace(note.Text), func(name string) string {
			switch c, err := r.ReadCommit(ctx, name[1:]); {
			case err != nil: // a submodule's
				return name
			case c.Tree == theirs.Tree:
				return " " + HeadLabel
			}
			return " " + OntoLabel
		})
	}
}

// MarkersLeft lists the files in which a resolution leaves conflict markers,
// or adds some. Lines of that shape which a side had of its own may stay.
func (r *Repo) MarkersLeft(ctx context.Context, rough Rough, resolved string) ([]string, error) {
	changed, err := r.ChangedPaths(ctx, Span{From: rough.Commit, To: resolved})
	if err != nil {
		return nil, err
	}
	var left []string
	for _, path := range slicesx.Union(changed, rough.Paths()) {
		before, _, err := r.searchable(ctx, rough.Commit, path)
		if err != nil {
			return nil, err
		}
		after, _, err := r.searchable(ctx, resolved, path)
		if err != nil {
			return nil, err
		}
		if !isBinary(after) && hasMarkers(before, after, rough.Conflict(path).Hunks) {
			left = append(left, path)
		}
	}
	return left, nil
}

func hasMarkers(before, after []byte, hunks int) bool {
	if ownMarkers.Match(after) {
		return true
	}
	allowed := map[byte]int{'<': -hunks, '=': -hunks, '>': -hunks}
	for _, line := range markerLine.FindAll(before, -1) {
		allowed[line[0]]++
	}
	for _, line := range markerLine.FindAll(after, -1) {
		allowed[line[0]]--
		if allowed[line[0]] < 0 && (hunks > 0 || line[0] != '=') {
			return true
		}
	}
	return false
}

// Versions names a path's mode and content in each of the commits. Where it is absent, the name is empty.
func (r *Repo) Versions(ctx context.Context, path string, commits ...string) ([]string, error) {
	versions := make([]string, len(commits))
	for i, commit := range commits {
		e, err := r.lookup(ctx, commit, path)
		if err != nil {
			return nil, err
		}
		versions[i] = e.mode + e.id
	}
	return versions, nil
}
