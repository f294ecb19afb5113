package tasklist

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// candidate is a line that starts with something like an id. Whether it
// defines a task, repeats one or is no such thing depends on the whole file.
type candidate struct {
	line
	head
	key key
	// index and end are the range of the page's lines that belong to it.
	index, end int
	// boxLine is the number of the line that has its checkbox, if that is another.
	boxLine int
	// fields are the "name: value" pairs of a table's row.
	fields []string
	// notes are the phrases in its text that name dependencies.
	notes []string
}

// marked reports whether the line's form shows it to be an entry, not prose.
func (c *candidate) marked() bool { return c.box.present() || c.heading > 0 }

func (c *candidate) isRow() bool { return strings.HasPrefix(c.text, "|") }

func (c *candidate) isT() bool { return c.key.family() == "T" || c.key.family() == "TASK" }

func (c *candidate) isDottedEntry() bool {
	return c.box.present() && !c.section.recap && strings.Contains(c.id, ".")
}

// checklistHeading finds the sections whose boxes check the work, and are not work themselves.
var checklistHeading = lazy.Regexp(`(?i)checklist|summary|traceab|coverage|example|\bformat\b`)

// criteria are the families that number requirements and checks, which lists also tick off.
var criteria = []string{"FR", "NFR", "SC", "AC", "US", "UC", "REQ", "CHK", "ADR", "EC"}

func isCriterion(k key) bool {
	return slices.Contains(criteria, k.family()) && k.prefix() == "" // US1-T2 is a task
}

// remark finds a plain line that goes on to talk about the task, not to define it.
var remark = lazy.Regexp(`^(?:[,/+&→‖]|->|(?:\(.*\) )?(?:and|or|can|must|should|is|are|has|depends?|blocks?|before|after|comes|needs|requires)\b)`)

func findCandidates(p *page) []*candidate {
	var found []*candidate
	var columns []string
	for i, l := range p.lines {
		c := candidate{line: l, index: i}
		switch {
		case !strings.HasPrefix(l.text, "|"):
			c.head, columns = parseHead(l), nil
		case columns == nil:
			columns = parseColumns(l.text)
		default:
			c.head, c.fields = parseRow(l, columns)
		}
		if c.id != "" {
			c.key, c.end = keyOf(c.id), p.extent(i)
			c.rest = p.unwrap(i, c.end, c.rest)
			found = append(found, new(c))
		}
	}
	return found
}

// selectTasks keeps the candidates that define tasks.
func selectTasks(all []*candidate) []*candidate {
	var plain, numberedHeadings, rows []*candidate
	marked := slices.DeleteFunc(all, func(c *candidate) bool {
		if c.isRow() {
			rows = append(rows, c)
		}
		switch {
		case isCriterion(c.key):
		case !c.marked():
			if (c.isT() || c.declared || c.lettered() && isPadded(c.id)) && c.rest != "" && !remark().MatchString(c.rest) {
				plain = append(plain, c)
			}
		case !c.lettered() && !c.box.present() && !c.declared:
			if strings.Contains(c.id, ".") && !c.section.recap {
				numberedHeadings = append(numberedHeadings, c)
			}
		default:
			return false
		}
		return true
	})
	tasks := addPlain(dropRepeats(mainFamilies(dropGroups(marked))), plain)
	addRowFields(tasks, rows)
	if len(tasks) == 0 {
		return numberedHeadings
	}
	return tasks
}

// dropGroups drops a heading such as "WP01: Storage" that has T001 and others
// under it, and a heading "T002: Views" that does so while a checkbox is T002 too.
func dropGroups(marked []*candidate) []*candidate {
	boxed := make(map[key]bool, len(marked))
	for _, c := range marked {
		boxed[c.key] = boxed[c.key] || c.box.present() && !c.section.recap
	}
	kept := marked[:0]
	for i, c := range marked {
		if c.heading == 0 || !c.lettered() || c.isT() && (c.box.present() || !boxed[c.key]) || !c.holdsOthers(marked[i+1:]) {
			kept = append(kept, c)
		}
	}
	return kept
}

// holdsOthers reports whether, after any mention of its own id, the next task stands under c and is no part of it.
func (c *candidate) holdsOthers(following []*candidate) bool {
	if len(following) > 0 && following[0].key == c.key {
		following = following[1:]
	}
	return len(following) > 0 && following[0].isT() && following[0].index < c.end && !following[0].key.extends(c.key)
}

// mainFamilies drops what only looks like an id: "S3 bucket" among T001s, or
// the numbered steps of a task.
func mainFamilies(marked []*candidate) []*candidate {
	members := map[string]int{}
	sure, surelyUntil, dotted := 0, 0, 0
	anyT := slices.ContainsFunc(marked, (*candidate).isT)
	marked = slices.DeleteFunc(marked, func(c *candidate) bool {
		if c.isT() || (c.lettered() && isPadded(c.id) && c.index >= surelyUntil) {
			sure++
			if c.isT() || c.heading > 0 {
				surelyUntil = max(surelyUntil, c.end)
			}
			return false
		}
		if c.index < surelyUntil {
			return true
		}
		members[c.key.family()]++
		if !c.lettered() && c.isDottedEntry() {
			dotted++
		}
		return false
	})
	numeric := members[""]
	return slices.DeleteFunc(marked, func(c *candidate) bool {
		switch family := c.key.family(); {
		case c.isT():
			return false
		case family == "":
			return numeric <= sure && (dotted < 2 || !c.isDottedEntry())
		case isPadded(c.id): // a checklist's VAL-001 among T001s
			return c.section.recap && anyT && checklistHeading().MatchString(c.section.title)
		case strings.HasPrefix(c.id, family+".") && c.isDottedEntry(): // V.1 after 3.2
			return false
		default:
			size := members[family]
			if len(family) == 1 { // A1, B1 and C1 are one list
				size += members[string(family[0]-1)] + members[string(family[0]+1)]
			}
			return sure > 0 || size < 2 || size <= numeric
		}
	})
}

// dropRepeats leaves one candidate for a task that summaries mention again, or
// that has both a heading and a checkbox. A truly doubled id stays doubled.
func dropRepeats(marked []*candidate) []*candidate {
	byKey := make(map[key][]*candidate, len(marked))
	for _, c := range marked {
		byKey[c.key] = append(byKey[c.key], c)
	}
	dropped := map[*candidate]bool{}
	for _, same := range byKey {
		if len(same) > 1 {
			settle(same, dropped)
		}
	}
	return slices.DeleteFunc(marked, func(c *candidate) bool {
		if from, to, ok := splitRange(c.id); ok && byKey[keyOf(from)] != nil {
			// T001-002 may be a part of T001, but T001-T002 only sums up two tasks.
			sumsUp := c.lettered() && strings.HasSuffix(c.id, to) && byKey[keyOf(to)] != nil
			return sumsUp || c.section.recap || !c.box.present() || dropped[c]
		}
		return dropped[c]
	})
}

// settle decides among the candidates that share a key.
func settle(same []*candidate, dropped map[*candidate]bool) {
	var boxes, headings, recapBoxes []*candidate
	for _, c := range same {
		dropped[c] = true
		switch {
		case c.section.recap && c.box.present():
			recapBoxes = append(recapBoxes, c)
		case c.section.recap:
		case c.box.present():
			boxes = append(boxes, c)
		default:
			headings = append(headings, c)
		}
	}
	if boxes == nil {
		boxes = recapBoxes
	} else {
		// A box with other words may be another task, which must not vanish.
		boxes = append(boxes, slices.DeleteFunc(recapBoxes, func(c *candidate) bool {
			return statusIn(c.rest) != "" || Reworded(c.rest, boxes[0].rest)
		})...)
	}
	kept := boxes
	switch {
	case len(headings) == 1 && len(boxes) == 1:
		headings[0].box, headings[0].boxLine = boxes[0].box, boxes[0].number
		kept = headings
	case len(boxes) == 0 && len(headings) == 0:
		kept = same[:1]
	case len(boxes) == 0:
		kept = headings
	}
	for _, c := range kept {
		delete(dropped, c)
	}
}

// addPlain admits lines with neither checkbox nor heading where they are the
// list's usual form, or where a sign or a stroke has replaced the checkbox.
func addPlain(tasks, plain []*candidate) []*candidate {
	defined := make(map[key]bool, len(tasks))
	for _, c := range tasks {
		defined[c.key] = true
	}
	// A first mention in a summary gives way to one elsewhere.
	slices.SortStableFunc(plain, func(a, b *candidate) int { return rank(a) - rank(b) })
	plain = slices.DeleteFunc(plain, func(c *candidate) bool {
		from, _, isRange := splitRange(c.id)
		repeat := defined[c.key] || (c.section.recap && len(tasks) > 0) || (isRange && (c.section.recap || defined[keyOf(from)]))
		defined[c.key] = defined[c.key] || !repeat
		return repeat
	})
	usual, tabular := len(plain) > len(tasks), slices.ContainsFunc(tasks, (*candidate).isRow)
	for _, c := range plain {
		if usual || (tabular && c.isRow()) || (c.item && c.isT() && (c.checked || c.struck || c.tags != "")) {
			tasks = append(tasks, c)
		}
	}
	slices.SortFunc(tasks, func(a, b *candidate) int { return a.index - b.index })
	return tasks
}

// numberedBoxes reads "1. [ ] Make it", where the list's own numbers are the only
// ids. With bySection, they start again under each numbered heading, as 2.1.
func numberedBoxes(p *page, bySection bool) []*candidate {
	var found []*candidate
	seen := map[key]bool{}
	for i, l := range p.lines {
		marker := strings.TrimLeft(p.source[l.lineStart:l.start], " ")
		number := marker[:span(marker, isDigit)]
		if !l.item || l.depth != 1 || number == "" {
			continue
		}
		if under := cmp.Or(l.section.phase, l.section.numbered); bySection && under != nil && isDigit(under.label[0]) {
			number = under.label + "." + number
		}
		if c := (candidate{line: l, head: parseHead(l), key: keyOf(number), index: i, end: p.extent(i)}); c.box.present() && c.id == "" {
			if seen[c.key] {
				return nil
			}
			c.id, seen[c.key] = number, true
			found = append(found, new(c))
		}
	}
	return found
}

func rank(c *candidate) int {
	if c.section.recap {
		return 1
	}
	return 0
}
