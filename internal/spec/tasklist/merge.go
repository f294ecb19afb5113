package tasklist

import (
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// TextMerger merges three versions of a file line by line.
type TextMerger = func(base, ours, theirs []byte) (merged []byte, clean bool, err error)

// Merge settles each checkbox by what it means, and leaves the rest to text.
// Two tasks that come to share an id are a conflict, even if no lines clash.
func Merge(file string, base, ours, theirs []byte, text TextMerger) (merged []byte, clean bool, err error) {
	var sides [3]side
	for i, data := range [][]byte{base, ours, theirs} {
		sides[i].list, err = Parse(file, data)
		if err != nil {
			return nil, false, err
		}
	}
	old, our, their := &sides[0], &sides[1], &sides[2]
	agree(old, our, their, (*List).taskBoxes)
	agree(old, our, their, func(l *List) []step { return l.steps })
	merged, clean, err = text(old.bytes(), our.bytes(), their.bytes())
	if err != nil || !clean {
		return merged, false, err
	}
	result, err := Parse(file, merged)
	if err != nil {
		return nil, false, err
	}
	merged, clean = result.withoutDoubles(our.list, their.list)
	return merged, clean, nil
}

// side is one version of the list, and the marks to change in it.
type side struct {
	list  *List
	edits []edit
}

func (s *side) mark(b box) string { return s.list.source[b.start:b.end] }
func (s *side) bytes() []byte     { return s.list.spelling.with(s.edits) }

func (s *side) set(b box, mark string) {
	s.edits = append(s.edits, edit{b.start, b.end, mark})
}

func (l *List) taskBoxes() []step {
	var boxes []step
	for _, task := range l.Tasks {
		if task.HasBox() {
			boxes = append(boxes, step{task.Label(), task.box})
		}
	}
	return boxes
}

// agree gives a checkbox the same mark in all three versions, so that the
// merge of the text sees no change there.
func agree(old, our, their *side, boxesOf func(*List) []step) {
	olds, ours, theirs := boxesOf(old.list), boxesOf(our.list), boxesOf(their.list)
	for _, trio := range Align(labels(olds), labels(ours), labels(theirs)) {
		if trio.Ours < 0 || trio.Theirs < 0 {
			continue
		}
		a, b := ours[trio.Ours].box, theirs[trio.Theirs].box
		takeTheirs := Progress(b.status) > Progress(a.status)
		if trio.Base >= 0 {
			was := olds[trio.Base].box.status
			takeTheirs = b.status != was && (a.status == was || takeTheirs)
		}
		mark := our.mark(a)
		if takeTheirs {
			mark = their.mark(b)
		}
		our.set(a, mark)
		their.set(b, mark)
		if trio.Base >= 0 {
			old.set(olds[trio.Base].box, mark)
		}
	}
}

func labels(steps []step) []Label {
	return slicesx.Map(steps, func(s step) Label { return s.label })
}

// Progress ranks statuses: where two sides disagree, the further one stands.
func Progress(s Status) int {
	return slices.Index([]Status{Pending, InProgress, Blocked, Skipped, Completed}, s)
}

// Trio holds the indexes of one task in the three versions of a merge; -1 means absent.
type Trio struct {
	Base, Ours, Theirs int
}

// Align finds each task of ours, and then each that only theirs has, in the other versions.
func Align(base, ours, theirs []Label) []Trio {
	trios := make([]Trio, len(ours))
	oursOf := slices.Repeat([]int{-1}, len(base))
	for i, was := range Match(ours, base, Reworded) {
		trios[i] = Trio{Base: was, Ours: i, Theirs: -1}
		if was >= 0 {
			oursOf[was] = i
		}
	}
	// Only what both sides added is compared directly; a blank label matches nothing.
	addedOurs, addedTheirs := slices.Clone(ours), slices.Clone(theirs)
	baseOf := Match(theirs, base, Reworded)
	for i, trio := range trios {
		if trio.Base >= 0 {
			addedOurs[i] = Label{}
		}
	}
	for j, was := range baseOf {
		if was >= 0 {
			addedTheirs[j] = Label{}
		}
	}
	for j, twin := range Match(addedTheirs, addedOurs, func(_, _ string) bool { return false }) {
		if baseOf[j] >= 0 {
			twin = oursOf[baseOf[j]]
		}
		if twin >= 0 {
			trios[twin].Theirs = j
		} else {
			trios = append(trios, Trio{Base: baseOf[j], Ours: -1, Theirs: j})
		}
	}
	return trios
}

// withoutDoubles removes the second copy of a task that both sides put in different places.
func (l *List) withoutDoubles(ours, theirs *List) (merged []byte, clean bool) {
	var removals []edit
	clean = true
	for k, same := range l.byKey {
		allowed := max(len(ours.byKey[k]), len(theirs.byKey[k]), 1)
		for _, i := range same[min(allowed, len(same)):] {
			task := l.Tasks[i]
			if task.Text != l.Tasks[same[0]].Text {
				clean = false
				continue
			}
			rest, _, _ := strings.Cut(l.source[task.end:], "\n")
			removals = append(removals, edit{task.offset, min(task.end+len(rest)+1, len(l.source)), ""})
		}
	}
	return l.spelling.with(removals), clean
}
