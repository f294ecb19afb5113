package tasklist

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

var statusWords = []struct {
	status Status
	words  *regexp.Regexp
}{
	{Skipped, regexp.MustCompile(`(?i)^\W*(?:skip|defer|cancel|obsolete|dropped|removed|won't|n/a|not (?:needed|required|applicable))`)},
	{Pending, regexp.MustCompile(`(?i)^\W*(?:(?:not|pending|to.?do|open|ready|planned|incomplete)\b|未)`)},
	{Blocked, regexp.MustCompile(`(?i)^\W*blocked`)},
	{InProgress, regexp.MustCompile(`(?i)^\W*(?:in.progress|wip|doing|partial|进行中|進行中)`)},
	{Completed, regexp.MustCompile(`(?i)^\W*(?:complet(?:e|o|ad)|conclu[íi]d|done|finished|implemented|完了|完成|已完成|완료)|^[✅✔✓☑]`)},
}

var affirmed = lazy.Regexp(`(?i)^[\s*_]*(?:yes|true|with|\[P\]|✅)`)

// build makes a task of each candidate, and a step of every other checkbox.
func (l *List) build(p *page, found []*candidate) {
	l.Tasks = make([]Task, len(found))
	l.byKey = make(map[key][]int, len(found))
	var open []int // the tasks whose text holds the current line, innermost last
	details := make([]details, len(found))
	taken := make(map[int]bool, len(found))
	for _, c := range found {
		taken[c.box.start] = c.box.present()
	}
	next := 0
	for at, line := range p.lines {
		for len(open) > 0 && found[open[len(open)-1]].end <= at {
			open = open[:len(open)-1]
		}
		if next < len(found) && found[next].index == at {
			l.begin(p, next, found[next], open)
			for _, field := range found[next].fields {
				details[next].read(field, 0, found[next])
			}
			open = append(open, next)
			next++
			continue
		}
		h, owner := parseHead(line), ""
		if len(open) > 0 {
			i := open[len(open)-1]
			owner = l.Tasks[i].ID
			details[i].count(h.box)
			details[i].read(line.text, line.depth, found[i])
		}
		if h.box.present() && !taken[h.box.start] {
			l.steps = append(l.steps, step{Label{ID: owner, Title: line.text[h.box.end-line.start:]}, h.box})
		}
	}
	for i, c := range found {
		l.Tasks[i].finish(c, details[i])
	}
	l.assignPhases(found)
	l.markMustFail(p, found)
	if l.placed {
		l.anchorTasks(found)
	}
	l.index()
}

func (l *List) begin(p *page, i int, c *candidate, enclosing []int) {
	task := &l.Tasks[i]
	*task = Task{
		ID: c.id, Line: cmp.Or(c.boxLine, c.number), Optional: c.optional, DependsOn: []string{},
		key: c.key, box: c.box, offset: c.lineStart, end: c.lineStart + len(p.between(c.index, c.end)), parent: -1,
	}
	task.Text = l.spelling.between(task.offset, task.end)
	task.describe(c.head)
	c.notes = dependencyPhrases(c.rest, true)
	if wholes := l.byKey[c.key.whole()]; !c.lettered() && wholes != nil {
		task.parent = wholes[len(wholes)-1]
	} else if len(enclosing) > 0 && c.key.extends(l.Tasks[enclosing[len(enclosing)-1]].key) {
		task.parent = enclosing[len(enclosing)-1]
	}
	if task.parent >= 0 {
		l.Tasks[task.parent].parts = append(l.Tasks[task.parent].parts, i)
	}
	l.byKey[c.key] = append(l.byKey[c.key], i)
}

// details is what the lines under a task say of it.
type details struct {
	firstLine     string
	status        Status
	parallel      bool
	stories       []string
	boxes, ticked int
	// listing is set after a bare "Dependencies:", whose ids follow line by line.
	listing      bool
	listingDepth int
}

func (d *details) count(b box) {
	if b.present() {
		d.boxes++
	}
	if b.status.Finished() {
		d.ticked++
	}
}

func (d *details) read(text string, depth int, c *candidate) {
	d.firstLine = cmp.Or(d.firstLine, text)
	if d.listing && depth > d.listingDepth {
		c.notes = append(c.notes, scanID(strings.TrimLeft(text, "*`[")))
		return
	}
	phrases := dependencyPhrases(text, false)
	c.notes, d.listing, d.listingDepth = append(c.notes, phrases...), slices.Contains(phrases, ""), depth
	for field := range strings.SplitSeq(strings.ReplaceAll(text, "：", ":"), "|") {
		name, value, _ := strings.Cut(field, ":")
		if len(name) > len("  **user stories**") {
			continue
		}
		switch strings.ToLower(strings.Trim(name, " *_")) {
		case "status", "estado", "statut", "статус", "状态", "状態", "狀態", "ステータス", "상태":
			d.status = cmp.Or(d.status, statusIn(strings.Trim(value, " *_")))
		case "parallel", "parallelizable":
			d.parallel = d.parallel || affirmed().MatchString(value)
		case "story", "stories", "user story", "labels":
			d.stories = append(d.stories, storiesIn(value)...)
		}
	}
}

func statusIn(text string) Status {
	if written := (&cursor{rest: text, end: len(text)}).box(); written.present() {
		return written.status
	}
	for _, known := range statusWords {
		if known.words.MatchString(text) {
			return known.status
		}
	}
	return ""
}

func (t *Task) finish(c *candidate, d details) {
	if t.Title == "" {
		t.Title = tidy(d.firstLine)
	}
	t.Parallel = t.Parallel || d.parallel
	t.Stories = append(t.Stories, d.stories...)
	if t.Stories == nil {
		t.Stories = c.section.stories
	}
	switch {
	case c.box.status == Completed:
		t.Status = Completed
	case c.struck && !c.checked:
		t.Status = Skipped
	case c.box.present():
		t.Status = c.box.status
	case d.status != "":
		t.Status = d.status
	case c.checked || (d.boxes > 0 && d.ticked == d.boxes):
		t.Status = Completed
	default:
		t.Status = cmp.Or(verdictIn(c.rest), Pending)
	}
}

// index sorts the tasks by key, and warns of doubled ids.
func (l *List) index() {
	l.sorted = make([]int, len(l.Tasks))
	for i := range l.sorted {
		l.sorted[i] = i
	}
	slices.SortStableFunc(l.sorted, func(a, b int) int { return cmp.Compare(l.Tasks[a].key, l.Tasks[b].key) })
	firstLine := map[string]int{}
	for _, task := range l.Tasks {
		if len(l.byKey[task.key]) == 1 {
			continue
		}
		if id := strings.ToUpper(task.ID); firstLine[id] == 0 {
			firstLine[id] = task.Line
		} else {
			l.warnf(task.Line, "%s is also the id of the task on line %d; neither can be run until one is renamed", task.ID, firstLine[id])
		}
	}
}

func (l *List) warnf(line int, format string, args ...any) {
	const most = 50
	switch {
	case len(l.Warnings) < most:
		l.Warnings = append(l.Warnings, document.Problem{File: l.File, Line: line, Message: fmt.Sprintf(format, args...)})
	case len(l.Warnings) == most:
		l.Warnings = append(l.Warnings, document.Problem{File: l.File, Line: line, Message: "there are more warnings, which are not listed"})
	}
}
