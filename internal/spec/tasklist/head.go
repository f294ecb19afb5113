package tasklist

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// struckTitle takes "~~Old idea~~ (obsolete)" for dropped, but not "~~Old idea~~ New idea".
var struckTitle = lazy.Regexp(`^(?:\W|\[[^\]]*\])*~~.*~~\s*(?:$|[^\pL\s]|(?i:superseded|obsolete|removed|dropped|cancel|skip|defer|not |no longer|n/a|moved|merged))`)

// leadingHTML finds an anchor or a style in front of an id.
var leadingHTML = lazy.Regexp(`^(?:</?(?:a|b|code|del|em|i|s|span|strong)(?: [^<>]*)?>)+`)

// taskWords may stand before an id.
var taskWords = []string{"task", "subtask", "sub-task", "tarea", "tarefa", "tâche", "aufgabe", "задача", "任务", "任務", "タスク", "작업"}

// head is the start of a line, up to where its title begins.
type head struct {
	id  string
	box box
	// declared is set if the word "Task" stands before the id.
	declared bool
	optional bool
	struck   bool
	checked  bool // by a sign such as ✅, which is no checkbox
	// tags are those in front of the id, such as [P].
	tags string
	rest string
}

func (h head) lettered() bool { return h.id != "" && !isDigit(h.id[0]) }

// cursor reads a line from the left, and knows its place in the file.
type cursor struct {
	rest string
	end  int
}

func (c *cursor) offset() int { return c.end - len(c.rest) }

func (c *cursor) take(prefix string) bool {
	rest, ok := strings.CutPrefix(c.rest, prefix)
	c.rest = rest
	return ok
}

// ornaments skips blanks, emphasis and emoji, and returns them.
func (c *cursor) ornaments() string {
	before := c.rest
	c.rest = strings.TrimLeftFunc(c.rest, func(r rune) bool {
		if r < utf8.RuneSelf {
			return strings.ContainsRune(" \t*_~`\\", r)
		}
		return unicode.In(r, unicode.So, unicode.Sm, unicode.Mn, unicode.Cf, unicode.Zs)
	})
	return before[:len(before)-len(c.rest)]
}

// bracketed returns what stands between the brackets that come next.
func (c *cursor) bracketed(most int) (string, bool) {
	if !strings.HasPrefix(c.rest, "[") {
		return "", false
	}
	inside, _, ok := strings.Cut(c.rest[1:min(len(c.rest), most+2)], "]")
	return inside, ok
}

// parseHead finds no id in a line that cannot be a task's.
func parseHead(l line) head {
	c := cursor{rest: l.text, end: l.start + len(l.text)}
	var h head
	if c.take("-") || c.take("•") || c.take("+") {
		c.rest = strings.TrimLeftFunc(c.rest, unicode.IsSpace)
	}
	ornaments := c.ornaments()
	h.box = c.box()
	if h.box.present() {
		h.optional = !strings.HasPrefix(c.rest, "**") && (c.take("*") || c.take(`\*`))
		ornaments += c.ornaments()
	}
	h.rest = c.rest
	if strings.HasPrefix(c.rest, "<") {
		html := leadingHTML().FindString(c.rest)
		c.take(html)
		ornaments += inlineHTML.Replace(html) + c.ornaments()
	}
	for range 4 {
		tag, ok := c.bracketed(24)
		if !ok || isID(strings.Trim(tag, "* "), false) && !isTag(tag) {
			break
		}
		h.tags += "[" + tag + "] "
		c.rest = c.rest[len(tag)+2:]
		ornaments += c.ornaments()
	}
	h.struck, h.checked = strings.Contains(ornaments, "~~"), strings.ContainsAny(ornaments, "✅✓✔☑")
	if c.id(&h, h.box.present() && l.item && l.depth == 1) {
		h.struck = h.struck || (strings.Contains(c.rest, "~~") && struckTitle().MatchString(c.rest))
		if !h.lettered() && !strings.Contains(ornaments, "*") && (c.take("* ") || c.take(`\* `)) {
			h.optional = true
		}
		h.rest = c.afterID(&h)
	}
	return h
}

// taskWord skips the word "Task", unless it is a part of the id, as in TASK-001.
func (c *cursor) taskWord() bool {
	for _, word := range taskWords {
		if len(c.rest) <= len(word) || !strings.EqualFold(c.rest[:len(word)], word) {
			continue
		}
		if rest := strings.TrimLeft(c.rest[len(word):], " :#"); len(rest) < len(c.rest)-len(word) || word[0] >= utf8.RuneSelf {
			c.rest = rest
			return true
		}
	}
	return false
}

// id reads the id. In an outermost checkbox, a short number needs no dot if a sentence follows.
func (c *cursor) id(h *head, outermost bool) bool {
	enclosed := c.take("[") || c.take("(")
	c.ornaments()
	if strings.HasPrefix(c.rest, "#T") {
		c.take("#")
	}
	h.declared = c.taskWord()
	id := scanID(c.rest)
	after := c.rest[len(id):]
	numbered := after == "." || hasPrefix(after, ". ", ".*", ")", ":", "、", "．", "：")
	title := strings.TrimLeft(after, " -*")
	if outermost && len(id) <= 2 && len(title) > 1 && isUpper(title[0]) && isLower(title[1]) {
		numbered = true
	}
	if !isID(id, h.declared || numbered) || strings.HasPrefix(after, "%") {
		return false
	}
	h.id, c.rest = id, after
	if len(after) > 1 && isUpper(after[1]) {
		c.rest = strings.TrimLeft(after, "-.")
	}
	if _, title, linked := strings.Cut(c.rest, ")"); enclosed && linked && strings.HasPrefix(c.rest, "](") {
		c.rest = title
	} else if enclosed {
		c.rest = strings.TrimLeft(c.rest, "*])")
	}
	return true
}

// afterID skips what divides the id from the title. A checkbox may stand there.
func (c *cursor) afterID(h *head) string {
	for {
		before := c.rest
		if !h.box.present() {
			h.box = c.plainBox()
		}
		c.rest = strings.TrimLeftFunc(c.rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(":：、．)–—·|~", r) })
		if c.rest == "." {
			c.rest = ""
		}
		if c.rest == "" || isAlphanumeric(c.rest[0]) {
			break
		}
		for _, divider := range []string{"**", "__ ", "- ", ". ", ".*", "` ", "`:", "* ", "_ "} {
			c.take(divider)
		}
		if c.rest == before {
			break
		}
	}
	if end := len(c.rest) - len("[ ]"); !h.box.present() && end > 0 && c.rest[end-1] == ' ' {
		last := cursor{rest: c.rest[end:], end: c.end}
		h.box = last.plainBox()
		if h.box.present() {
			return c.rest[:end-1]
		}
	}
	return c.rest
}

// isID tells an id from other words with digits. A bare number needs a sign that it is one.
func isID(word string, marked bool) bool {
	if word == "" || word != scanID(word) {
		return false
	}
	if isDigit(word[0]) {
		first := span(word, isDigit)
		dotted := strings.HasPrefix(word[first:], ".") || len(word) > first+2 && word[first+1] == '.' // 2.1 or 2b.1
		return keyOf(word).prefix() != "" || first <= 3 && (dotted || isPadded(word) || (marked && len(word) <= first+1))
	}
	letters := word[:span(word, isLetter)]
	return strings.EqualFold(letters, "t") || strings.EqualFold(letters, "task") || (len(letters) <= 8 && span(letters, isUpper) == len(letters))
}

// isTag tells [P1] and [US2] from a bracketed id.
func isTag(word string) bool {
	family := keyOf(word).family()
	return (family == "P" || family == "US") && keyOf(word).prefix() == ""
}

func beginsTask(l line) bool {
	return strings.HasPrefix(l.text, "|") || parseHead(l).id != ""
}
