package tasklist

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// box is a checkbox. The range is that of its mark, or of the one blank to overwrite.
type box struct {
	start, end int
	status     Status
}

func (b box) present() bool { return b.status != "" }

var marks = map[string]Status{
	"": Pending, "o": Pending, "todo": Pending,
	"x": Completed, "ｘ": Completed, "×": Completed, "v": Completed, "√": Completed, "✓": Completed, "✔": Completed, "✅": Completed, "☑": Completed,
	"done": Completed, "complete": Completed, "completed": Completed,
	"-": Skipped, "~": Skipped, "s": Skipped, "⏭": Skipped, "skip": Skipped, "skipped": Skipped, "deferred": Skipped, "cancelled": Skipped, "n/a": Skipped,
	"/": InProgress, ">": InProgress, "🔄": InProgress, "🚧": InProgress, "wip": InProgress, "partial": InProgress,
	"!": Blocked, "blocked": Blocked,
}

// markStatus takes any other single sign for an open box, so that its task is not lost.
func markStatus(mark string) Status {
	mark = strings.TrimSuffix(mark, "\ufe0f") // asks for the emoji's coloured form
	if status := marks[strings.ToLower(mark)]; status != "" {
		return status
	}
	if sign, size := utf8.DecodeRuneInString(mark); size == len(mark) && (unicode.IsSymbol(sign) || unicode.IsPunct(sign)) {
		return Pending
	}
	return ""
}

func (c *cursor) box() box {
	inside, ok := c.bracketed(len("completed"))
	mark := strings.TrimSpace(strings.TrimSuffix(inside, `\`)) // some editors save \[x\]
	status := markStatus(mark)
	if !ok || status == "" {
		return box{}
	}
	start := c.offset() + 1 + strings.Index(inside, mark)
	c.rest = c.rest[len(inside)+2:]
	if _, size := utf8.DecodeRuneInString(strings.TrimSuffix(inside, `\`)); mark == "" {
		return box{start, start + size, status}
	}
	return box{start, start + len(mark), status}
}

// plainBox is box where a tag such as [S] or [DONE] is likelier than a rare mark.
func (c *cursor) plainBox() box {
	if inside, _ := c.bracketed(1); inside != " " && inside != "x" && inside != "X" {
		return box{}
	}
	return c.box()
}

// kiroReference is the line, such as "_Requirements: 1.2_", that Kiro puts under a task.
var kiroReference = lazy.Regexp(`^_[\pL ]+[:：] ?\d`)

// readKiroMarks gives [-] and [~] the meanings that they have in a list of Kiro's: running and queued.
func readKiroMarks(p *page, found []*candidate) {
	if !slices.ContainsFunc(p.lines, func(l line) bool { return strings.HasPrefix(l.text, "_") && kiroReference().MatchString(l.text) }) {
		return
	}
	for _, c := range found {
		switch mark := p.source[c.box.start:c.box.end]; {
		case c.lettered():
		case mark == "-":
			c.box.status = InProgress
		case mark == "~":
			c.box.status = Pending
		}
	}
}
