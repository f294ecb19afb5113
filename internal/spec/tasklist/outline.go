package tasklist

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

const (
	byteOrderMark = "\ufeff"
	// maxNesting bounds lists and quotes, since the parser's work grows with the square of their depth.
	maxNesting = 500
	// maxBlocks bounds the parser's memory. A file of the largest size has no room for so many tasks.
	maxBlocks = 400_000
	// boldLevel ranks a line in bold below every real heading.
	boldLevel = 7
)

var (
	frontMatter = lazy.Regexp(`\A---[ \t]*\r?\n(?:#.*\n|\s*\n)*[\w-]+:(?s:.*?)\n(?:---|\.\.\.)[ \t]*\r?(?:\n|\z)`)
	hiddenTask  = lazy.Regexp(`(?m)^[ \t>]*(?:(?:[-*+]|\d+[.)]) +\[[ xX]\]\*? |#{2,6} +\W*(?:Task |T-?)\d|[-*+] +\W*T-?\d{2})`)
	reopened    = lazy.Regexp("\\A(?:```[^`](?s:.*)\n```|~~~[^~](?s:.*)\n~~~)\\w")
	goesOn      = lazy.Regexp("^[\\p{Ll}`(]")
	fieldLine   = lazy.Regexp(`^[\w ]{1,24}:(?:\s|$)`)

	// blocks parses no inline markup: tasks are read from the source, byte for byte.
	blocks = parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(parser.NewListParser(), 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(parser.NewBlockquoteParser(), 800),
		util.Prioritized(commentParser{parser.NewHTMLBlockParser()}, 900),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	))
)

// commentParser hides only comments. Tasks right under <details> are meant as tasks.
type commentParser struct{ parser.BlockParser }

func (p commentParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if next, _ := reader.PeekLine(); !bytes.HasPrefix(bytes.TrimLeft(next, " \t"), []byte("<!--")) {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// line is a line of prose or a heading, without the markers in front of it.
// With no text, it stands for the start of a code block, a comment or a rule.
type line struct {
	text      string
	start     int // of text
	lineStart int
	number    int
	depth     int  // how many list items it is in
	list      int  // how many outermost lists have begun
	item      bool // it begins a list item
	first     bool // it begins a paragraph
	heading   int
	section   *section
}

// page is a file's lines in order.
type page struct {
	file     string
	source   string
	lines    []line
	warnings []document.Problem

	// firstHiding is the line of the first code block that holds something like a task.
	firstHiding   int
	warnedOfBlock bool

	// Where the walk has come to.
	markdown          []byte
	scanned, lineFrom int
	number, lists     int
	section           *section
}

func outline(file, source string) (*page, error) {
	p := &page{file: file, source: source, markdown: plainMarkdown(source), number: 1, section: &section{}}
	if err := p.checkShape(); err != nil {
		return nil, err
	}
	if at := document.ConflictLine(p.markdown); at > 0 {
		p.warn(at, "a merge conflict was left unresolved here")
	}
	paired := mendFences(p.markdown)
	p.walk(blocks.Parse(text.NewReader(p.markdown)), 0)
	if !paired && p.firstHiding > 0 && !p.warnedOfBlock {
		p.warn(p.firstHiding, "the file's code fences do not pair up, so this block may hide tasks; close each, and put a longer fence around one that holds another")
	}
	return p, nil
}

// plainMarkdown overwrites what would mislead the parser, and moves no byte.
func plainMarkdown(source string) []byte {
	markdown := []byte(source)
	for i, c := range markdown {
		if c == '\r' && (i+1 == len(markdown) || markdown[i+1] != '\n') {
			markdown[i] = '\n'
		}
	}
	skip := len(source) - len(strings.TrimPrefix(source, byteOrderMark))
	copy(markdown[:skip], "\n\n\n")
	if bytes.HasPrefix(markdown[skip:], []byte("---")) {
		blank(frontMatter().Find(markdown[skip:]))
	}
	return markdown
}

func (p *page) checkShape() error {
	if strings.HasPrefix(p.source, byteOrderMark) {
		p.number -= len(byteOrderMark) // plainMarkdown made blank lines of it
	}
	number, depth, work, opened := p.number, 0, 0, 0
	for text := range bytes.Lines(p.markdown) {
		if len(bytes.TrimSpace(text)) > 0 { // a blank line stays in what is open
			markers := text[:len(text)-len(bytes.TrimLeft(text, " \t>-*+0123456789.)"))]
			depth = bytes.Count(markers, []byte(" ")) + bytes.Count(markers, []byte("\t")) + bytes.Count(markers, []byte(">"))
			opened += max(1, len(bytes.Fields(markers))+bytes.Count(markers, []byte(">")))
		}
		if opened > maxBlocks {
			return document.Errorf(p.file, number, "the file has more than %d lines of text, list items and quotes", maxBlocks)
		}
		work += depth
		if depth > maxNesting || work > 2*document.MaxBytes {
			return document.Errorf(p.file, number, "this line is nested or indented too deeply")
		}
		number++
	}
	p.lines = make([]line, 0, opened)
	return nil
}

func (p *page) walk(parent ast.Node, depth int) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		item := parent.Kind() == ast.KindListItem && node == parent.FirstChild()
		switch node := node.(type) {
		case *ast.ListItem:
			p.walk(node, depth+1)
		case *ast.List, *ast.Blockquote:
			if depth == 0 {
				p.lists++
			}
			p.walk(node, depth)
		case *ast.Heading:
			p.addHeading(node, depth, item)
		case *ast.Paragraph, *ast.TextBlock:
			p.addProse(node, depth, item)
		default:
			if p.isIndentedList(node) {
				p.addProse(node, depth, item)
				continue
			}
			p.add(line{start: node.Pos(), depth: depth, item: item})
			p.checkClosed(node)
		}
	}
}

// isIndentedList spots tasks that are indented so far that Markdown takes them for code.
func (p *page) isIndentedList(node ast.Node) bool {
	if node.Kind() != ast.KindCodeBlock || node.Lines().Len() == 0 || p.section.recap {
		return false
	}
	first := parseHead(p.lineAt(node.Lines().At(0)))
	return first.id != "" && first.box.present()
}

func (p *page) addHeading(node *ast.Heading, depth int, item bool) {
	if node.Lines().Len() == 0 {
		return
	}
	heading := p.lineAt(node.Lines().At(0))
	// A rule right under a paragraph makes it a heading, which is rarely meant.
	if p.markdown[max(node.Pos(), 0)] != '#' && node.Pos() == node.Lines().At(0).Start && !phaseHeading().MatchString(heading.text) {
		p.addProse(node, depth, item)
		return
	}
	heading.heading, heading.depth, heading.item = node.Level, depth, item
	p.add(heading)
}

func (p *page) addProse(node ast.Node, depth int, item bool) {
	for i := range node.Lines().Len() {
		prose := p.lineAt(node.Lines().At(i))
		prose.depth, prose.item, prose.first = depth, item && i == 0, i == 0
		if depth == 0 && i == 0 && strings.HasPrefix(prose.text, "**") && p.section.takesBoldPhase(prose.text) {
			prose.heading = boldLevel
		}
		p.add(prose)
	}
}

func (p *page) lineAt(segment text.Segment) line {
	whole := p.source[segment.Start:segment.Stop]
	trimmed := strings.TrimLeft(whole, " \t")
	return line{text: strings.TrimSpace(trimmed), start: segment.Start + len(whole) - len(strings.TrimLeftFunc(trimmed, unicode.IsSpace))}
}

func (p *page) add(l line) {
	l.start = min(max(l.start, p.scanned), len(p.source))
	passed := p.markdown[p.scanned:l.start]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		p.number += bytes.Count(passed, []byte("\n"))
		p.lineFrom = p.scanned + last + 1
	}
	p.scanned = l.start
	l.number, l.lineStart, l.list = p.number, p.lineFrom, p.lists
	if l.heading > 0 {
		p.section = p.section.enter(l)
	}
	l.section = p.section
	p.lines = append(p.lines, l)
}

// checkClosed warns of a fence or comment that swallows tasks, up to the end of the file or of the next code block.
func (p *page) checkClosed(node ast.Node) {
	lines := node.Lines()
	if lines.Len() == 0 {
		return
	}
	end := lines.At(lines.Len() - 1).Stop
	block := p.markdown[p.scanned:end]
	hides := hiddenTask().Match(block)
	if hides && p.firstHiding == 0 && node.Kind() != ast.KindHTMLBlock {
		p.firstHiding = p.number
	}
	if hides && node.Kind() != ast.KindCodeBlock && (end == len(p.markdown) || reopened().Match(block)) {
		p.warn(p.number, "this code block or comment is never closed, so the checkboxes after it are not tasks")
		p.warnedOfBlock = true
	}
}

// explainEmpty says why a file that has checkboxes has no tasks.
func (p *page) explainEmpty() {
	if p.warnings != nil {
		return
	}
	if i := slices.IndexFunc(p.lines, func(l line) bool { return l.item && parseHead(l).box.present() }); i >= 0 {
		p.warn(p.lines[i].number, "this checkbox is no task, since it has no title or is a criterion")
	} else if p.firstHiding > 0 {
		p.warn(p.firstHiding, "the checkboxes in this code block are not tasks; remove the fence or the indent if they are meant to be")
	}
}

func (p *page) warn(number int, message string) {
	p.warnings = append(p.warnings, document.Problem{File: p.file, Line: number, Message: message})
}

// extent returns the index after the last line that stands under line i.
func (p *page) extent(i int) int {
	top := p.lines[i]
	for next := i + 1; next < len(p.lines); next++ {
		var outside bool
		switch l := p.lines[next]; {
		case top.heading > 0:
			outside = l.heading > 0 && l.heading <= top.heading
		case top.item:
			outside = l.depth < top.depth || (l.depth == top.depth && l.item)
		default: // a paragraph's line has the lists that follow it
			outside = l.heading > 0 || l.depth < top.depth || (l.depth == top.depth && (l.first || l.item || l.text == "" || beginsTask(l)))
		}
		if outside {
			return next
		}
	}
	return len(p.lines)
}

// outside yields the lines that belong to no task.
func (p *page) outside(found []*candidate) iter.Seq[line] {
	return func(yield func(line) bool) {
		next, until := 0, 0
		for at, l := range p.lines {
			if next < len(found) && found[next].index == at {
				until = max(until, found[next].end)
				next++
			}
			if at >= until && !yield(l) {
				return
			}
		}
	}
}

// unwrap adds to the title of the item on line i the lines that an editor wrapped it onto.
func (p *page) unwrap(i, end int, title string) string {
	const mostLines = 8
	if !p.lines[i].item {
		return title
	}
	for _, next := range p.lines[i+1 : min(end, i+mostLines)] {
		if next.first || next.text == "" || next.heading > 0 || title == "" || next.start == next.lineStart || parseHead(next).box.present() {
			break
		}
		unfinished := strings.HasSuffix(title, ",") || strings.Count(title, "(") > strings.Count(title, ")")
		if !unfinished && (strings.HasSuffix(title, ".") || !goesOn().MatchString(next.text) || fieldLine().MatchString(next.text)) {
			break
		}
		title += " " + next.text
	}
	return title
}

// between returns the source from line i up to line end.
func (p *page) between(i, end int) string {
	stop := len(p.source)
	if end < len(p.lines) {
		stop = p.lines[end].lineStart
	}
	text := strings.TrimRight(p.source[p.lines[i].lineStart:max(stop, p.lines[i].lineStart)], " \t\r\n")
	return strings.TrimRight(strings.TrimSuffix(text, "\n---"), " \t\r\n")
}
