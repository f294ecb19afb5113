package tasklist

import (
	"slices"
	"strings"
)

const noID = "this checkbox is no task, since it does not start with an id such as "

// warnOfMissed names the lines that seem meant as tasks and are none, since nobody would do them.
func (l *List) warnOfMissed(p *page, found []*candidate) {
	families := map[string]bool{}
	own := make([]*candidate, len(p.lines))
	listed := map[int]*candidate{} // a task of each outermost list
	for _, c := range found {
		families[c.key.family()], own[c.index] = true, c
		if c.item && c.depth == 1 && c.box.present() && listed[c.list] == nil {
			listed[c.list] = c
		}
	}
	missing := func(id string) bool { return id != "" && !l.placed && families[keyOf(id).family()] && !l.mentions(id) }
	for at, line := range p.lines {
		var h head
		if own[at] != nil {
			h = own[at].head
		} else {
			h = parseHead(line)
		}
		buried := p.buriedIDs(line, h)
		switch i, sibling := slices.IndexFunc(buried, missing), listed[line.list]; {
		case own[at] == nil && strings.Contains(line.text, "\x1b["):
			l.warnf(line.number, "this line has a terminal's colour codes, which hide a task; remove them")
		case i >= 0:
			l.warnf(line.number, "%s is no task, since its checkbox and id do not start one line", buried[i])
		case own[at] != nil || l.placed || sibling == nil || !line.item || line.depth > 1 || h.struck || h.box.status.Finished():
		case h.box.present() && !l.mentions(h.id) && !isCriterion(keyOf(h.id)):
			l.warnf(line.number, noID+"%s", sibling.id)
		case !h.box.present() && missing(idAfterSigns(line.text)):
			l.warnf(line.number, `%s is no task, since it has no checkbox such as "[ ]"`, idAfterSigns(line.text))
		}
	}
}

// mentions reports whether an id is that of a task, or a range that starts at one.
func (l *List) mentions(id string) bool {
	from, _, _ := splitRange(id)
	return l.byKey[keyOf(id)] != nil || l.byKey[keyOf(from)] != nil
}

// buriedIDs lists the ids that follow a line's checkboxes, other than its own and those in code spans.
func (p *page) buriedIDs(l line, h head) (ids []string) {
	const mostBrackets, reach = 8, 2 * maxIDLength
	from := l.start
	if h.id != "" && h.box.present() {
		from = max(from, h.box.end) // a heading's box may be on an earlier line
	}
	for range mostBrackets {
		bracket := strings.IndexByte(p.source[from:max(from, l.start+len(l.text))], '[')
		if bracket < 0 {
			break
		}
		from += bracket + 1
		text := p.source[from-1 : min(from+reach, len(p.source))]
		if startsBox(text) && strings.ContainsAny(text, "0123456789") && strings.Count(p.source[l.start:from], "`")%2 == 0 {
			ids = append(ids, parseHead(line{text: unbroken.Replace(text)}).id)
		}
	}
	return ids
}

var unbroken = strings.NewReplacer("\r\n.", ".", "\n.", ".", "\r\n", " ", "\n", " ")

// startsBox also takes a checkbox that a line break has torn, as Kiro leaves it when it adds to a list.
func startsBox(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text[1:], " xX\r\n"), "]")
}

// idAfterSigns returns the id in "⬜ T004" or "( ) T004", where something stands in for a checkbox.
func idAfterSigns(text string) string {
	at := strings.IndexFunc(text, func(r rune) bool { return r < 0x80 && isAlphanumeric(byte(r)) && r != 'x' })
	if at < 0 || at > len("【 ✅ 】 **") || strings.Trim(text[:at], "*_`") == "" || !isID(scanID(text[at:]), false) {
		return ""
	}
	return scanID(text[at:])
}

// noteLooseBoxes finds the open checkboxes that stand outside all tasks, or under a finished one.
// Those that repeat a task are dealt with when it is.
func (l *List) noteLooseBoxes(p *page, found []*candidate) {
	var open []int
	next := 0
	for at, line := range p.lines {
		for len(open) > 0 && found[open[len(open)-1]].end <= at {
			open = open[:len(open)-1]
		}
		if next < len(found) && found[next].index == at {
			open, next = append(open, next), next+1
			continue
		}
		if len(open) > 0 && l.Tasks[open[len(open)-1]].Status != Completed {
			continue
		}
		h := parseHead(line)
		if h.box.present() && !h.box.status.Finished() && !h.struck && !l.mentions(h.id) {
			l.loose = append(l.loose, line.number)
		}
	}
}
