package tasklist

import (
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

const maxTitleBytes = 4 << 10

var (
	dependencyNote = lazy.Regexp(`(?i)\s*[(\[]_?(?:depends|deps?:|after|requires|blocked by|needs)[^()\[\]]*\d[^()\[\]]*[)\]]`)
	// A verdict stands apart from the title's own words: "Show a ✓ icon" and "Mark it as DONE" have none.
	// The pattern takes in that "as", with which no status begins.
	verdict = lazy.Regexp(`^[✅✔✓☑]|[✅✔✓☑]\x{FE0F}?\s*(?:$|[^\pL\s\x{FE0F}]|\p{Lu}|done|complete|完|已)|[(\[](?i:done|completed?|skipped|deferred|cancell?ed)[)\]]` +
		`|(?:\b(?:as|to|is|or|and|status|state) \W*)?\b(?:DONE|COMPLETED?|SKIPPED|DEFERRED|CANCELL?ED)\W*$`)
	// lateParallel is a [P] that only remarks follow.
	lateParallel = lazy.Regexp(`(?:^| )\[P\](\.?$| [^\pL\pN])`)
	htmlComment  = lazy.Regexp(`\s*<!--.*?-->$`)
)

// describe sets what a task's own line says of it, besides its dependencies.
func (t *Task) describe(h head) {
	var kept strings.Builder
	rest := escapedBrackets.Replace(h.tags + h.rest)
	if strings.HasSuffix(rest, "-->") {
		rest = htmlComment().ReplaceAllString(rest, "")
	}
	for {
		rest = strings.TrimLeft(rest, " \t")
		c := cursor{rest: strings.TrimLeft(rest, "*`")}
		tag, ok := c.bracketed(40)
		if strings.HasPrefix(c.rest, "(P)") {
			tag, ok = "P", true
		}
		if !ok || strings.HasPrefix(c.rest[len(tag)+2:], "(") && tag != "P" {
			break
		}
		if !t.readTag(tag) {
			kept.WriteString("[" + tag + "] ")
		}
		opening := rest[:len(rest)-len(c.rest)]
		c.rest = strings.TrimPrefix(c.rest[len(tag)+2:], opening)
		rest = c.afterID(&head{box: box{status: Pending}})
	}
	for strings.HasSuffix(rest, "]") {
		open := strings.LastIndexByte(rest, '[')
		if open < 0 || !t.readTag(rest[open+1:len(rest)-1]) {
			break
		}
		rest = strings.TrimRight(rest[:open], " ")
	}
	if before, ok := strings.CutSuffix(rest, "(P)"); ok {
		t.Parallel, rest = true, before
	}
	if strings.Contains(rest, "[P]") && lateParallel().MatchString(rest) {
		t.Parallel, rest = true, lateParallel().ReplaceAllString(rest, "$1")
	}
	t.Title = tidy(kept.String() + rest)
}

// readTag reports whether it knew the tag.
func (t *Task) readTag(tag string) bool {
	switch {
	case tag == "P":
		t.Parallel = true
	case strings.HasPrefix(tag, "P,") && t.readTag(strings.TrimSpace(tag[len("P,"):])):
		t.Parallel = true
	case tag == " " || tag == "x" || tag == "X": // a second box
	case strings.EqualFold(tag, "optional"):
		t.Optional = true
	case len(tag) == len("US1") && strings.HasPrefix(tag, "US") && isDigit(tag[2]):
		t.Stories = append(t.Stories, tag)
	case strings.HasPrefix(tag, "US") && storyName().MatchString(tag):
		t.Stories = append(t.Stories, storiesIn(tag)...)
	default:
		return false
	}
	return true
}

func tidy(title string) string {
	title = title[:min(len(title), maxTitleBytes)]
	for at := range dependencyWords(title) {
		from := len(strings.TrimRight(title[:at], " \t([_"))
		title = title[:from] + dependencyNote().ReplaceAllString(title[from:], "")
		break
	}
	// Emphasis goes, but the stars of a glob in a code span stay.
	if strings.Contains(title, "**") || strings.Contains(title, "~~") || strings.Contains(title, "</") {
		pieces := strings.Split(title, "`")
		for i := 0; i < len(pieces); i += 2 {
			pieces[i] = emphasis.Replace(inlineHTML.Replace(pieces[i]))
		}
		title = strings.Join(pieces, "`")
	}
	return strings.ToValidUTF8(strings.TrimSpace(title), "\uFFFD")
}

var (
	emphasis        = strings.NewReplacer("/**", "/**", "**/*", "**/*", "**", "", "~~", "")
	inlineHTML      = strings.NewReplacer("<del>", "~~", "</del>", "~~", "<s>", "~~", "</s>", "~~", "<b>", "**", "</b>", "**", "<strong>", "**", "</strong>", "**")
	escapedBrackets = strings.NewReplacer(`\[`, "[", `\]`, "]")
)

// verdictIn returns the status that the title of a task with no checkbox ends in, if any.
func verdictIn(title string) Status {
	if !strings.ContainsAny(title, "✅✔✓☑)]E") {
		return ""
	}
	return statusIn(verdict().FindString(title[:min(len(title), maxTitleBytes)]))
}
