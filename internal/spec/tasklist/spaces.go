package tasklist

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

const zeroWidthSpace = '\u200b'

// oddSpace finds what looks like a space, or like nothing. It takes a code span whole, so that one stays as it is.
var oddSpace = lazy.Regexp("`[^`\n]*`|&nbsp;|\u200b|[^\\P{Zs} ]")

// spelling is a file as it was written, which is parsed with plain spaces in place of all others.
type spelling struct {
	written string
	shifts  []shift
}

// shift says that from an offset of the plain text on, the written one is so many bytes ahead.
type shift struct{ from, ahead int }

func plainSpaces(written string) (plain string, s spelling) {
	s.written = written
	isOdd := func(r rune) bool { return r >= utf8.RuneSelf && (r == zeroWidthSpace || unicode.Is(unicode.Zs, r)) }
	if !strings.ContainsFunc(written, isOdd) && !strings.Contains(written, "&nbsp;") {
		return written, s
	}
	var text strings.Builder
	copied := 0
	for _, match := range oddSpace().FindAllStringIndex(written, -1) {
		found := written[match[0]:match[1]]
		if found[0] == '`' {
			continue
		}
		text.WriteString(written[copied:match[0]])
		if found != string(zeroWidthSpace) {
			text.WriteByte(' ')
		}
		copied = match[1]
		s.shifts = append(s.shifts, shift{text.Len(), copied - text.Len()})
	}
	return text.String() + written[copied:], s
}

// offset takes one of the plain text to the written one.
func (s spelling) offset(plain int) int {
	passed, _ := slices.BinarySearchFunc(s.shifts, plain+1, func(at shift, offset int) int { return at.from - offset })
	if passed == 0 {
		return plain
	}
	return plain + s.shifts[passed-1].ahead
}

// between returns what was written for a range of the plain text.
func (s spelling) between(start, end int) string {
	return s.written[s.offset(start):s.offset(end)]
}

// edit replaces a range of the plain text.
type edit struct {
	start, end int
	text       string
}

// with returns the written file after some edits. It passes over one that lies inside an earlier one.
func (s spelling) with(edits []edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	out, at := make([]byte, 0, len(s.written)), 0
	for _, e := range edits {
		if start := s.offset(e.start); start >= at {
			out = append(append(out, s.written[at:start]...), e.text...)
			at = s.offset(e.end)
		}
	}
	return append(out, s.written[at:]...)
}
