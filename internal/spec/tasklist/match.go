package tasklist

import (
	"slices"
	"strings"
)

// Label identifies a task across versions, in which it may have been renumbered or reworded.
type Label struct {
	ID, Title string
	Anchor    Anchor
}

// Match returns for each label of a the index of the same task in b, or -1.
// Id and title together decide; then a title that is unique on both sides;
// then such an id, if sameTask accepts the two titles. An anchor stands in for an id that is only a place.
func Match(a, b []Label, sameTask func(title, other string) bool) []int {
	matches := slices.Repeat([]int{-1}, len(a))
	taken := make([]bool, len(b))
	pass := func(unique bool, part func(Label) Label, accept func(title, other string) bool) {
		left, right := map[Label][]int{}, map[Label][]int{}
		for i, label := range a {
			if matches[i] < 0 {
				left[part(label)] = append(left[part(label)], i)
			}
		}
		for j, label := range b {
			if !taken[j] {
				right[part(label)] = append(right[part(label)], j)
			}
		}
		for shared, ours := range left {
			theirs := right[shared]
			if shared == (Label{}) || (unique && (len(ours) != 1 || len(theirs) != 1)) {
				continue
			}
			for n := range min(len(ours), len(theirs)) {
				if accept(a[ours[n]].Title, b[theirs[n]].Title) {
					matches[ours[n]], taken[theirs[n]] = theirs[n], true
				}
			}
		}
	}
	pass(false, Label.whole, AnyTitle)
	pass(true, Label.title, AnyTitle)
	pass(true, Label.slot, sameTask)
	return matches
}

func (l Label) whole() Label {
	if l.Anchor == (Anchor{}) {
		return l
	}
	return Label{Title: l.Title, Anchor: Anchor{Under: l.Anchor.Under}}
}

func (l Label) title() Label {
	if l.Anchor.Recurs {
		return Label{}
	}
	return Label{Title: l.Title}
}

func (l Label) slot() Label {
	if l.Anchor == (Anchor{}) {
		return Label{ID: string(keyOf(l.ID))}
	}
	return Label{Anchor: Anchor{Between: l.Anchor.Between}}
}

// AnyTitle makes Match trust an id alone.
func AnyTitle(_, _ string) bool { return true }

// Reworded reports whether most words of the shorter title are in the other.
func Reworded(title, other string) bool {
	short, long := strings.Fields(strings.ToLower(title)), strings.Fields(strings.ToLower(other))
	if len(short) > len(long) {
		short, long = long, short
	}
	slices.Sort(long)
	shared := 0
	for _, word := range short {
		if _, found := slices.BinarySearch(long, word); found {
			shared++
		}
	}
	// A language without spaces has one long word.
	return 3*shared > 2*len(short) || strings.Contains(title, other) || strings.Contains(other, title)
}
