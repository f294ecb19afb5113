// Package tasklist reads tasks.md as people and tools write it, chooses tasks
// from it, ticks them, and merges two versions of it.
package tasklist

import (
	"bytes"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/document"
)

// Status is how far a task has come.
type Status string

// The statuses of a task. Only a task list can say Skipped.
const (
	Pending    Status = "pending"
	InProgress Status = "in_progress"
	Completed  Status = "completed"
	Blocked    Status = "blocked"
	Skipped    Status = "skipped"
)

// Finished reports whether there is nothing left to do.
func (s Status) Finished() bool { return s == Completed || s == Skipped }

// Task is one entry of a list.
type Task struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Status Status `json:"status"`
	// Phase is a label such as "2" or "3.1", or empty outside any phase.
	Phase     string   `json:"phase"`
	Parallel  bool     `json:"parallel"`
	DependsOn []string `json:"dependsOn"`
	Line      int      `json:"line"`

	// PhaseTitle is the whole heading of the task's phase.
	PhaseTitle string `json:"-"`
	// Stories holds names such as "US1".
	Stories []string `json:"-"`
	// Optional tasks run only when they are asked for by id.
	Optional bool `json:"-"`
	// MustFail is set if the task writes tests that, by the list's words, fail until later tasks are done.
	MustFail bool `json:"-"`
	// Text is the Markdown of the task and of all that stands under it.
	Text string `json:"-"`

	key        key
	box        box
	offset     int // of Text
	phaseIntro string
	// parent is the index of the task that this one is a part of, or -1.
	parent int
	parts  []int
	needs  []int // DependsOn, as indexes
}

// HasBox reports whether the file itself can say that the task is done.
func (t Task) HasBox() bool { return t.box.present() }

// Label is what tells a task from others when two versions of a list are compared.
func (t Task) Label() Label { return Label{ID: t.ID, Title: t.Title} }

// List is a parsed file. Its methods take and return indexes into Tasks.
type List struct {
	File  string
	Tasks []Task
	// Warnings are oddities that do not stop the list from being used.
	Warnings []document.Problem

	source string
	steps  []step
	byKey  map[key][]int
	sorted []int // by key
	ticked []edit
	// given finds the tasks of a list that Of made, by their ids in lower case.
	given map[string]int
}

// step is a checkbox that is no task's own.
type step struct {
	label Label
	box   box
}

// Parse reads a task list. It fails only for a file that is too large or is not text.
func Parse(file string, data []byte) (*List, error) {
	if err := document.CheckSize(file, int64(len(data)), document.MaxBytes); err != nil {
		return nil, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, document.Errorf(file, 0, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8")
	}
	list := &List{File: file, Tasks: []Task{}, source: string(data)}
	page, err := outline(file, list.source)
	if err != nil {
		return nil, err
	}
	found := selectTasks(findCandidates(page))
	for _, bySection := range []bool{false, true} {
		if len(found) == 0 {
			found = numberedBoxes(page, bySection)
		}
	}
	if len(found) == 0 {
		page.explainEmpty()
	}
	list.Warnings = page.warnings
	readKiroMarks(page, found)
	list.build(page, found)
	list.warnOfMissed(page, found)
	if err := list.resolveDependencies(found); err != nil {
		return nil, err
	}
	return list, nil
}

// Tick completes a task. If it has a checkbox, Bytes shows that ticked.
func (l *List) Tick(i int) {
	task := &l.Tasks[i]
	task.Status = Completed
	if task.HasBox() && task.box.status != Completed {
		l.ticked = append(l.ticked, edit{task.box.start, task.box.end, "x"})
		task.box.status = Completed
	}
}

// Bytes returns the file with its new ticks, and whether there are any.
func (l *List) Bytes() ([]byte, bool) {
	return apply(l.source, l.ticked), len(l.ticked) > 0
}

// Parent returns the task that task i is a part of, as 2.1 is of 2.
func (l *List) Parent(i int) (int, bool) {
	return l.Tasks[i].parent, l.Tasks[i].parent >= 0
}

// OpenParts lists the parts of a task that must still be done.
func (l *List) OpenParts(i int) []int {
	return slices.DeleteFunc(slices.Clone(l.Tasks[i].parts), func(part int) bool { return !l.owed(part) })
}

// owed reports whether a task is unfinished and not optional.
func (l *List) owed(i int) bool {
	return !l.Tasks[i].Status.Finished() && !l.Tasks[i].Optional
}

// Background returns what the list says above a task: its phase's opening
// words, and those of the tasks that it is a part of.
func (l *List) Background(i int) string {
	var texts []string
	for at := l.Tasks[i].parent; at >= 0; at = l.Tasks[at].parent {
		parent := l.Tasks[at]
		length := min(len(parent.Text), l.Tasks[parent.parts[0]].offset-parent.offset)
		texts = append(texts, strings.TrimSpace(parent.Text[:max(length, 0)]))
	}
	texts = append(texts, l.Tasks[i].phaseIntro)
	slices.Reverse(texts)
	return strings.TrimSpace(strings.Join(texts, "\n\n"))
}

// edit replaces a range of bytes.
type edit struct {
	start, end int
	text       string
}

// apply passes over an edit that lies inside an earlier one.
func apply(source string, edits []edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	out, at := make([]byte, 0, len(source)), 0
	for _, e := range edits {
		if e.start >= at {
			out = append(append(out, source[at:e.start]...), e.text...)
			at = e.end
		}
	}
	return append(out, source[at:]...)
}
