package tasklist

import (
	"slices"
	"strconv"
	"strings"
)

// maxPlaceDepth keeps a place such as 2.1.3 within the length of an id. Deeper boxes are steps of their task.
const maxPlaceDepth = 5

// lacksIDs reports whether what was found is no more than chance, like the "S3" and "2.0" that some items of a plain checklist start with.
func lacksIDs(p *page, found []*candidate) bool {
	lists := map[int]bool{}
	for _, c := range found {
		if c.isT() || c.declared || isPadded(c.id) || !c.item {
			return false
		}
		lists[c.list] = true
	}
	unnamed := 0
	for l := range p.outside(found) {
		if l.item && lists[l.list] && parseHead(l).box.present() {
			unnamed++
		}
	}
	return len(found) == 0 || unnamed > len(found) && !slices.ContainsFunc(found, func(c *candidate) bool { return c.id == "1" || c.id == "1.1" })
}

// placedBoxes makes a task of each checkbox, and names it by its place: 3 is the file's third, and 3.1 the first under that.
func placedBoxes(p *page) []*candidate {
	type level struct {
		prefix     string
		end, boxes int
	}
	var found []*candidate
	open := []level{{end: len(p.lines)}}
	for i, l := range p.lines {
		for open[len(open)-1].end <= i {
			open = open[:len(open)-1]
		}
		h, isTask := plainItem(l)
		if !isTask || len(open) > maxPlaceDepth {
			continue
		}
		above := &open[len(open)-1]
		above.boxes++
		h.id = above.prefix + strconv.Itoa(above.boxes)
		c := &candidate{line: l, head: h, key: keyOf(h.id), index: i, end: i + 1}
		if l.item || l.heading > 0 { // else the next line may be a task with no bullet too
			c.end = min(p.extent(i), above.end)
		}
		c.rest = p.unwrap(i, c.end, c.rest)
		found, open = append(found, c), append(open, level{prefix: h.id + ".", end: c.end})
	}
	return found
}

// plainItem reads a line as a checkbox and a title, whatever that starts with.
func plainItem(l line) (h head, isTask bool) {
	h = parseHead(l)
	afterBox := h.box.end - l.start
	if !h.box.present() || h.id != "" && isCriterion(keyOf(h.id)) || strings.ContainsAny(l.text[:afterBox], "0123456789") {
		return h, false
	}
	_, title, _ := strings.Cut(l.text[afterBox:], "]")
	if strings.HasPrefix(title, "(") || strings.HasPrefix(title, ":") { // [x](address) is a link
		return h, false
	}
	h.optional = h.optional && (strings.HasPrefix(title, "* ") || strings.HasPrefix(title, `\* `))
	if h.optional {
		title = strings.TrimLeft(title, `\*`)
	}
	h.rest, h.tags = strings.TrimSpace(title), ""
	h.struck = struckTitle().MatchString(inlineHTML.Replace(h.rest))
	return h, h.rest != ""
}

// anchorTasks gives each task of a list with no ids the means to be found in another version of it.
func (l *List) anchorTasks(found []*candidate) {
	titles, above := make([]string, len(found)), make([]string, len(found))
	headings := map[*section]string{}
	for i, task := range l.Tasks {
		titles[i], above[i] = task.Title, found[i].section.digest(headings)
		if task.parent >= 0 {
			above[i] = digest(above[task.parent], titles[task.parent])
		}
	}
	for i, anchor := range anchors(titles, above) {
		l.Tasks[i].Anchor = anchor
	}
}

// digest stands for a section's heading and those above it, short of the file's title.
func (s *section) digest(known map[*section]string) string {
	if s.level > 1 && known[s] == "" {
		known[s] = digest(s.parent.digest(known), s.title)
	}
	return known[s]
}
