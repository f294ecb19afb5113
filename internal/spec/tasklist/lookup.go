package tasklist

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Hint tells someone whose list has no tasks what one looks like.
const Hint = `A task is a line such as "- [ ] T001 Create the module".`

// Find returns the one task that id names, in any case and with any padding.
func (l *List) Find(id string) (int, error) {
	fits := l.fitting(id)
	switch len(fits) {
	case 0:
		return 0, l.unknown(id)
	case 1:
		return fits[0], nil
	}
	return 0, l.ambiguous(id, fits)
}

// withID prefers the tasks that spell an id as it is given.
func (l *List) withID(id string) []int {
	if given := l.withGivenID(id); given != nil {
		return given
	}
	same := l.byKey[keyOf(id)]
	if len(same) < 2 {
		return same
	}
	exact := slicesx.Filter(same, func(i int) bool { return strings.EqualFold(l.Tasks[i].ID, id) })
	if len(exact) > 0 {
		return exact
	}
	return same
}

// fitting also takes 3 for T003, T3 for "Task 3" or WEB-T003, and T019 for T018-T020.
func (l *List) fitting(id string) []int {
	if id == "" || scanID(id) != id {
		return l.withGivenID(id)
	}
	if same := l.withID(id); same != nil {
		return same
	}
	wanted := keyOf(id)
	var fits []int
	for i, task := range l.Tasks {
		loosely := wanted
		if wanted.family() == "" || (wanted.family() == "T" && (task.key.family() == "" || task.key.family() == "TASK")) {
			loosely = wanted.inFamily(task.key.family())
		}
		from, to, isRange := splitRange(task.ID)
		prefixed := wanted.family() == "T" && strings.HasSuffix(string(task.key), "."+string(wanted))
		if task.key == loosely || prefixed || (isRange && keyOf(from) <= loosely && loosely <= keyOf(to)) {
			fits = append(fits, i)
		}
	}
	return fits
}

// between lists the tasks whose numbers lie in a range, wherever they stand in the file.
func (l *List) between(from, to key) []int {
	byKey := func(i int, k key) int { return cmp.Compare(l.Tasks[i].key, k) }
	first, _ := slices.BinarySearchFunc(l.sorted, from, byKey)
	end, _ := slices.BinarySearchFunc(l.sorted, to+"\x00", byKey)
	if first >= end {
		return nil
	}
	return l.sorted[first:end:end]
}

func (l *List) ambiguous(id string, fits []int) error {
	places := slicesx.Map(fits, func(i int) string { return fmt.Sprintf("%s on line %d", l.Tasks[i].ID, l.Tasks[i].Line) })
	return refusal.Errorf("%s fits more than one task in %s: %s. Give each its own id.", id, l.File, document.Some(places))
}

func (l *List) unknown(id string) error {
	if len(l.Tasks) == 0 {
		return l.empty()
	}
	return refusal.Errorf("There is no task %s in %s. The nearest: %s.%s", document.Quote(id), l.File, strings.Join(l.nearest(id), ", "), l.seeWarnings())
}

func (l *List) empty() error {
	return refusal.Errorf("%s has no tasks. %s%s", l.File, Hint, l.seeWarnings())
}

// seeWarnings gives the first few, which may say why a task is missing.
func (l *List) seeWarnings() string {
	const most = 3
	var text strings.Builder
	for _, warning := range l.Warnings[:min(len(l.Warnings), most)] {
		fmt.Fprintf(&text, " See line %d: %s.", warning.Line, warning.Message)
	}
	return text.String()
}

// nearest offers the ids on either side of a number, and the closest in spelling.
func (l *List) nearest(id string) []string {
	id = strings.ToUpper(id[:min(len(id), maxIDLength)])
	at, _ := slices.BinarySearchFunc(l.sorted, keyOf(id), func(i int, k key) int { return cmp.Compare(l.Tasks[i].key, k) })
	var near []string
	for _, i := range l.sorted[max(at-1, 0):min(at+1, len(l.sorted))] {
		if l.Tasks[i].key.family() == keyOf(id).family() {
			near = append(near, l.Tasks[i].ID)
		}
	}
	closest, least := "", maxIDLength+1
	for _, task := range l.Tasks {
		distance := levenshtein.ComputeDistance(id, strings.ToUpper(task.ID))
		if distance < least || (distance == least && slices.Contains(near, task.ID)) {
			closest, least = task.ID, distance
		}
	}
	near = slicesx.AppendNew(near, closest)
	return slices.Compact(near)
}

// inPhase takes phase 3 to include 3.1 and 3a.
func (l *List) inPhase(label string) ([]int, error) {
	wanted := keyOf(label)
	var tasks []int
	var labels []string
	for i, task := range l.Tasks {
		k := keyOf(task.Phase)
		if task.Phase != "" && wanted != "" && (k == wanted || k.extends(wanted)) {
			tasks = append(tasks, i)
		} else if task.Phase != "" {
			labels = append(labels, task.Phase)
		}
	}
	if tasks == nil {
		return nil, refusal.Errorf("There is no phase %s with tasks in %s. Its phases: %s.",
			document.Quote(label), l.File, cmp.Or(document.Some(slices.Compact(labels)), "none"))
	}
	return tasks, nil
}

func (l *List) inStory(number int) ([]int, error) {
	story := "US" + strconv.Itoa(number)
	var tasks []int
	var stories []string
	for i, task := range l.Tasks {
		if slices.Contains(task.Stories, story) {
			tasks = append(tasks, i)
		}
		stories = append(stories, task.Stories...)
	}
	if tasks == nil {
		slices.SortFunc(stories, func(a, b string) int { return cmp.Compare(keyOf(a), keyOf(b)) })
		return nil, refusal.Errorf("No task in %s belongs to %s. Its stories: %s.", l.File, story, cmp.Or(document.Some(slices.Compact(stories)), "none"))
	}
	return tasks, nil
}
