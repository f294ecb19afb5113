package tasklist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Selection is the work that a request comes to.
type Selection struct {
	// Phases is in the order to work in. It is empty if nothing is left to do.
	Phases []Phase
	// PassedOver holds the tasks asked for that are done, skipped, or optional and not named, and the parts of those.
	PassedOver []Task
	// Loose holds, if all was asked for, the lines of open checkboxes that are no task and in no task that is left to do.
	Loose []int
}

// Tasks lists those of all phases, in the order to work in.
func (s Selection) Tasks() (tasks []Task) {
	for _, phase := range s.Phases {
		tasks = append(tasks, phase.Tasks...)
	}
	return tasks
}

// Phase is a run of tasks that are verified together.
type Phase struct {
	Label string // as in Task.Phase
	Title string
	Tasks []Task
}

// Select reads what: ids, ranges, "phase 3", "US1", "next" or "all", between
// commas or spaces. A task with unfinished parts stands for those parts. Unless
// forced, each task's dependencies must be finished or be selected too.
func (l *List) Select(what string, force bool) (Selection, error) {
	asked, err := l.request(what)
	if err != nil {
		return Selection{}, err
	}
	var selection Selection
	chosen := make([]bool, len(l.Tasks))
	for _, i := range asked.tasks {
		if !l.HasWork(i) || (!asked.byID[i] && !l.wanted(i)) {
			continue
		}
		for _, part := range l.work(i) {
			if same := l.withID(l.Tasks[part].ID); len(same) > 1 {
				return Selection{}, l.ambiguous(l.Tasks[part].ID, same)
			}
			chosen[part] = true
		}
	}
	selection.PassedOver = l.passedOver(asked.tasks, chosen)
	if asked.all {
		selection.Loose = l.loose
	}
	order, err := l.order(chosen, force)
	for _, i := range order {
		task, last := l.Tasks[i], len(selection.Phases)-1
		if last < 0 || selection.Phases[last].Label != task.Phase || selection.Phases[last].Title != task.PhaseTitle {
			selection.Phases, last = append(selection.Phases, Phase{Label: task.Phase, Title: task.PhaseTitle}), last+1
		}
		selection.Phases[last].Tasks = append(selection.Phases[last].Tasks, task)
	}
	return selection, err
}

// SelectAgain is Select, but takes the completed tasks that what names for open ones, and their parts too.
func (l *List) SelectAgain(what string, force bool) (Selection, error) {
	asked, err := l.request(what)
	if err != nil {
		return Selection{}, err
	}
	reopened := *l
	reopened.Tasks = slices.Clone(l.Tasks)
	for _, i := range asked.tasks {
		reopened.reopen(i)
	}
	return reopened.Select(what, force)
}

func (l *List) reopen(i int) {
	if l.Tasks[i].Status == Completed {
		l.Tasks[i].Status = Pending
	}
	for _, part := range l.Tasks[i].parts {
		l.reopen(part)
	}
}

// passedOver also lists the unfinished parts that a task which was asked for does not stand for.
func (l *List) passedOver(asked []int, chosen []bool) (tasks []Task) {
	within := make([]bool, len(l.Tasks))
	for i, task := range l.Tasks {
		_, named := slices.BinarySearch(asked, i)
		within[i] = named || task.parent >= 0 && within[task.parent]
		if (named || within[i] && task.Status != Completed) && !chosen[l.work(i)[0]] {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// wanted reports whether a task has required work, and so has each task that it is a part of.
func (l *List) wanted(i int) bool {
	return l.hasRequiredWork(i) && (l.Tasks[i].parent < 0 || l.wanted(l.Tasks[i].parent))
}

// work is what must be done to finish a task: its open parts, or else itself.
func (l *List) work(i int) []int {
	parts := l.OpenParts(i)
	if len(parts) == 0 {
		return []int{i}
	}
	var leaves []int
	for _, part := range parts {
		leaves = append(leaves, l.work(part)...)
	}
	return leaves
}

// waitsFor lists the unfinished work that a task, or one that it is a part of, depends on.
func (l *List) waitsFor(i int) []int {
	var open []int
	for at := i; at >= 0; at = l.Tasks[at].parent {
		for _, needed := range l.Tasks[at].needs {
			if l.hasRequiredWork(needed) && needed != l.Tasks[i].parent && l.Tasks[needed].parent != at {
				open = append(open, l.work(needed)...)
			}
		}
	}
	return open
}

// Next returns the first task that has required work and waits for no other. If they all
// wait, it is the first of them, so that selecting it explains why.
func (l *List) Next() (int, bool) {
	first := -1
	for i := range l.Tasks {
		if !l.wanted(i) || len(l.OpenParts(i)) > 0 {
			continue
		}
		if len(l.waitsFor(i)) == 0 {
			return i, true
		}
		if first < 0 {
			first = i
		}
	}
	return first, first >= 0
}

// order keeps the file's order, but puts a task after those that it depends on.
func (l *List) order(chosen []bool, force bool) ([]int, error) {
	w := walk{list: l, visits: make([]visit, len(l.Tasks))}
	var unmet []string
	for i := range chosen {
		if !chosen[i] {
			continue
		}
		w.visit(i)
		missing := l.ids(slices.DeleteFunc(l.waitsFor(i), func(needed int) bool { return chosen[needed] }))
		if missing != nil && len(unmet) < maxRefusals {
			unmet = append(unmet, fmt.Sprintf("%s (%s:%d) depends on unfinished work: %s.", l.Tasks[i].ID, l.File, l.Tasks[i].Line, document.Some(missing)))
		}
	}
	switch {
	case force:
	case w.cycle != nil:
		return nil, refusal.Errorf("%s:%d: %s. Remove one of these dependencies, or add --force.", l.File, l.Tasks[w.cycle[0]].Line, l.describeCycle(w.cycle))
	case unmet != nil:
		return nil, refusal.Errorf("%s\nRun those tasks too, or add --force.", strings.Join(unmet, "\n"))
	}
	return slices.DeleteFunc(w.order, func(i int) bool { return !chosen[i] }), nil
}

// CheckCycles reports unfinished tasks that wait for each other.
func (l *List) CheckCycles() error {
	w := walk{list: l, visits: make([]visit, len(l.Tasks))}
	for i := range l.Tasks {
		if l.hasRequiredWork(i) {
			w.visit(i)
		}
	}
	if w.cycle == nil {
		return nil
	}
	return document.Errorf(l.File, l.Tasks[w.cycle[0]].Line, "%s", l.describeCycle(w.cycle))
}

func (l *List) describeCycle(cycle []int) string {
	ids := l.ids(cycle)
	if len(ids) > 10 {
		ids = append(ids[:9], "…")
	}
	return "these tasks depend on each other in a cycle: " + strings.Join(append(ids, ids[0]), " → ")
}

type visit int

const (
	unvisited visit = iota
	onPath
	visited
)

// walk sorts tasks by their dependencies, and notes the first cycle.
type walk struct {
	list               *List
	visits             []visit
	path, order, cycle []int
}

func (w *walk) visit(i int) {
	if w.visits[i] == onPath && w.cycle == nil {
		w.cycle = slices.Clone(w.path[slices.Index(w.path, i):])
	}
	if w.visits[i] != unvisited {
		return
	}
	w.visits[i], w.path = onPath, append(w.path, i)
	for _, needed := range w.list.waitsFor(i) {
		w.visit(needed)
	}
	w.visits[i], w.path, w.order = visited, w.path[:len(w.path)-1], append(w.order, i)
}

// Needs lists the ids of the unfinished work that task i waits for.
func (l *List) Needs(i int) []string { return l.ids(l.waitsFor(i)) }

func (l *List) ids(tasks []int) []string {
	return slicesx.Map(tasks, func(i int) string { return l.Tasks[i].ID })
}
