// Package tasklist reads tasks.md as people and tools write it, chooses tasks
// from it, ticks them, and merges two versions of it.
package tasklist

import (
	"bytes"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/lazy"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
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

// Task is one entry of a list, or one feature of a mission.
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
	// Anchor is set if ID is no more than the task's place in the list.
	Anchor Anchor `json:"-"`
	// Text is the Markdown of the task and of all that stands under it.
	Text string `json:"-"`

	key         key
	box         box
	offset, end int // of Text
	phaseIntro  string
	// parent is the index of the task that this one is a part of, or -1.
	parent int
	parts  []int
	needs  []int // DependsOn, as indexes
}

// HasBox reports whether the file itself can say that the task is done.
func (t Task) HasBox() bool { return t.box.present() }

// Label is what tells a task from others when two versions of a list are compared.
func (t Task) Label() Label { return Label{ID: t.ID, Title: t.Title, Anchor: t.Anchor} }

// List is a parsed file. Its methods take and return indexes into Tasks.
type List struct {
	File  string
	Tasks []Task
	// Warnings are oddities that do not stop the list from being used.
	Warnings []document.Problem

	// source is the file with plain spaces, which all offsets refer to.
	source   string
	spelling spelling
	placed   bool
	steps    []step
	byKey    map[key][]int
	sorted   []int // by key
	ticked   []edit
	// loose holds the lines of the open checkboxes that doing every task would not deal with.
	loose []int
	// given finds the tasks of a list that Of made, by their ids in lower case.
	given map[string]int
}

// step is a checkbox that is no task's own.
type step struct {
	label Label
	box   box
}

// Formats tells someone whose list is of another kind which kinds are read.
const Formats = "harness reads a list in Markdown (the tasks.md of spec-kit, Kiro or OpenSpec, or any checklist) and its own mission.json"

// NotAList is the fault of a file that cannot hold tasks, because it "is JSON" or the like.
func NotAList(file, because string) error {
	return document.Errorf(file, 0, "this %s; %s. %s", because, Formats, strings.TrimSuffix(Hint, "."))
}

// jsonStart also fits JSON with comments or a fault further on. It does not fit "[x] Done".
var jsonStart = lazy.Regexp(`\A\x{FEFF}?\s*(?://.*\s*)*(?:\[\s*)?(?:\{\s*(?://.*\s*)*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*[,\]]\s*(?:"|\z))`)

func isJSON(data []byte) bool { return jsonStart().Match(data[:min(len(data), 4<<10)]) }

// Parse reads a task list. It fails only for a file that is too large, or is not Markdown.
func Parse(file string, data []byte) (*List, error) {
	if err := document.CheckSize(file, int64(len(data)), document.MaxBytes); err != nil {
		return nil, err
	}
	if isJSON(data) {
		return nil, NotAList(file, "is JSON")
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, document.Errorf(file, 0, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8")
	}
	list := &List{File: file, Tasks: []Task{}}
	list.source, list.spelling = plainSpaces(string(data))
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
	list.placed = lacksIDs(page, found)
	if list.placed {
		found = placedBoxes(page)
	}
	if len(found) == 0 {
		page.explainEmpty()
	}
	list.Warnings = page.warnings
	readKiroMarks(page, found)
	list.build(page, found)
	list.warnOfMissed(page, found)
	list.noteLooseBoxes(page, found)
	if err := list.resolveDependencies(page, found); err != nil {
		return nil, err
	}
	return list, nil
}

// NamesByPlace reports whether the list has tasks, and no ids for them.
func (l *List) NamesByPlace() bool { return l.placed && len(l.Tasks) > 0 }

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
	return l.spelling.with(l.ticked), len(l.ticked) > 0
}

// Parent returns the task that task i is a part of, as 2.1 is of 2.
func (l *List) Parent(i int) (int, bool) {
	return l.Tasks[i].parent, l.Tasks[i].parent >= 0
}

// OpenParts lists the parts of a task that must still be done.
func (l *List) OpenParts(i int) []int {
	return slicesx.Filter(l.Tasks[i].parts, l.hasRequiredWork)
}

// hasRequiredWork reports whether a task has work left that is not optional.
func (l *List) hasRequiredWork(i int) bool { return !l.Tasks[i].Optional && l.HasWork(i) }

// HasWork reports whether a task is unfinished, or is ticked above a part that is not.
func (l *List) HasWork(i int) bool {
	task := &l.Tasks[i]
	return !task.Status.Finished() || task.Status == Completed && slices.ContainsFunc(task.parts, l.hasRequiredWork)
}

// Background returns what the list says above a task: its phase's opening
// words, and those of the tasks that it is a part of.
func (l *List) Background(i int) string {
	var texts []string
	for at := l.Tasks[i].parent; at >= 0; at = l.Tasks[at].parent {
		parent := l.Tasks[at]
		texts = append(texts, strings.TrimSpace(l.spelling.between(parent.offset, min(parent.end, l.Tasks[parent.parts[0]].offset))))
	}
	texts = append(texts, l.Tasks[i].phaseIntro)
	slices.Reverse(texts)
	return strings.TrimSpace(strings.Join(texts, "\n\n"))
}
