package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const (
	// maxMarkdownBytes leaves half of a comment to the bot.
	maxMarkdownBytes = 30 << 10
	// maxNesting is how deep quotes and lists go. Each forge has a limit of its own, past which code is no longer code.
	maxNesting = 6
	cutNote    = "*The rest is left out, since it is too long.*"
)

// Markdown shows an agent's words in a comment, as whole blocks. They are parsed and written anew,
// in the part of Markdown that all forges read alike, so that nothing in them acts, loads, hides, or
// reaches into what follows. Code can be pasted as it was written.
func Markdown(words string) string { return rewriter{}.document(words) }

// descriptionMarkdown is Markdown for a pull request's description. A squash makes
// that a commit's message, where code protects nothing.
func descriptionMarkdown(words string) string { return rewriter{inertCode: true}.document(words) }

// phrase is Markdown for words within a line.
func phrase(words string) string {
	w := rewriter{source: []byte(clip(withoutHidden(words), maxInlineRunes))}
	return unmarked(w.inline(phraseParser.Parse(text.NewReader(w.source)), false))
}

// Neither parser knows HTML, so a tag is text: List<String> stays readable.
var (
	phraseParser   = parser.NewParser(inlineParsers(), parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)))
	documentParser = parser.NewParser(inlineParsers(),
		parser.WithBlockParsers(inOrder(parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser())...),
		parser.WithParagraphTransformers(inOrder[parser.ParagraphTransformer](parser.LinkReferenceParagraphTransformer, extension.NewTableParagraphTransformer())...),
		parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)))
)

func inlineParsers() parser.Option {
	return parser.WithInlineParsers(inOrder(extension.NewTaskCheckBoxParser(), parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(),
		parser.NewEmphasisParser(), extension.NewStrikethroughParser(), extension.NewLinkifyParser())...)
}

func inOrder[T any](parsers ...T) (ordered []util.PrioritizedValue) {
	for i, p := range parsers {
		ordered = append(ordered, util.Prioritized(p, i))
	}
	return ordered
}

// withoutHidden drops what a reader would not see, but for the joiners that scripts and emoji need.
func withoutHidden(words string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) && r != '\u200c' && r != '\u200d' {
			return -1
		}
		return r
	}, Plain(words))
}

// unmarked breaks the bot's hidden marks, which are looked for in a text's source, and the signs that stand for a comment's stage.
var unmarked = strings.NewReplacer("<!-- harness:", "<!-- "+joiner+"harness:", "⏳ ", "⏳"+joiner+" ", "⚙️ ", "⚙️"+joiner+" ").Replace

// rewriter writes a parsed text as Markdown again.
type rewriter struct {
	source    []byte
	inertCode bool
}

func (w rewriter) document(words string) string {
	words = withoutHidden(words)
	for limit := maxMarkdownBytes; ; limit = limit * 2 / 3 { // escapes make it longer
		w.source = []byte(excerpt.Parsable(words, limit))
		written := unmarked(w.blocks(documentParser.Parse(text.NewReader(w.source)), 0))
		if len(w.source) < len(words) {
			written = Paragraphs(written, cutNote)
		}
		if len(written) <= maxMarkdownBytes {
			return written
		}
	}
}

func (w rewriter) blocks(parent ast.Node, depth int) string {
	var out strings.Builder
	afterText := false
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		block := w.block(node, depth)
		if block == "" {
			continue
		}
		if afterText && node.Kind() == ast.KindList && (strings.HasPrefix(block, "- ") || strings.HasPrefix(block, "1. ")) {
			out.WriteString("\n") // only these can interrupt a paragraph, which keeps their own list tight
		} else if out.Len() > 0 {
			out.WriteString("\n\n")
		}
		out.WriteString(block)
		afterText = node.Kind() == ast.KindTextBlock
	}
	return out.String()
}

func (w rewriter) block(node ast.Node, depth int) string {
	if depth >= maxNesting && slices.Contains([]ast.NodeKind{ast.KindBlockquote, ast.KindList, ast.KindListItem}, node.Kind()) {
		return w.blocks(node, depth)
	}
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return w.paragraph(node)
	case *ast.Heading:
		return strings.Repeat("#", node.Level) + " " + strings.ReplaceAll(w.inline(node, false), "\n", " ")
	case *ast.ThematicBreak:
		return "***"
	case *ast.FencedCodeBlock:
		return w.codeBlock(node, strings.ToLower(string(node.Language(w.source))), depth)
	case *ast.CodeBlock:
		return w.codeBlock(node, "", depth)
	case *ast.Blockquote:
		return prefixed(w.blocks(node, depth+1), "> ", "> ")
	case *ast.List:
		return w.list(node, depth+1)
	case *gfm.Table:
		return w.table(node)
	}
	return ""
}

// blockStart is what begins a block in some forge's Markdown.
var blockStart = regexp.MustCompile("^([-+=#>:]|\\d+[.)]|\\\\\\[|\\*+(\\s|$)|~~~|```)")

func (w rewriter) paragraph(node ast.Node) string {
	var lines []string
	for line := range strings.Lines(w.inline(node, false)) {
		line = strings.TrimSpace(line)
		switch {
		case line == "":
		case line[0] == '/' || line[0] == '@': // a command, whose readers skip a joiner
			lines = append(lines, `\`+line)
		case blockStart.MatchString(line):
			lines = append(lines, joiner+line)
		default:
			lines = append(lines, line)
		}
	}
	box := ""
	if task, ok := node.FirstChild().(*gfm.TaskCheckBox); ok && lines != nil {
		box = map[bool]string{false: "[ ] ", true: "[x] "}[task.IsChecked]
	}
	return box + strings.Join(lines, "\n")
}

// highlighted are languages that forges only colour. Others they draw, fetch for, query or offer to commit.
var highlighted = strings.Fields(`bash c c# c++ clojure cmake console cpp cs csharp css dart diff dockerfile elixir erlang go golang graphql groovy haskell hcl
	html ini java javascript js json jsx kotlin lua make makefile markdown md nix objc ocaml patch perl php powershell proto protobuf py python r rb ruby rs rust
	scala scss sh shell sql svelte swift terraform toml ts tsx typescript vue xml yaml yml zig zsh`)

var commandLine = regexp.MustCompile(`(?m)^(/[[:alpha:]]|@)`)

func (w rewriter) codeBlock(node ast.Node, language string, depth int) string {
	if !slices.Contains(highlighted, language) {
		language = "text"
	}
	block := excerpt.Block(language, w.code(strings.TrimRight(string(node.Lines().Value(w.source)), "\n")))
	if depth == 0 && commandLine.MatchString(block) { // other bots do not parse; the fence's indent is taken off each line
		return prefixed(block, " ", " ")
	}
	return block
}

// manyTicks are more than code needs. Parsers count only so far, and would end a longer fence early.
var manyTicks = strings.Repeat("`", 16)

func (w rewriter) code(code string) string {
	if w.inertCode {
		code = Inert(code)
	}
	return strings.ReplaceAll(code, manyTicks, manyTicks+joiner)
}

func (w rewriter) list(list *ast.List, depth int) string {
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "- "
		if list.IsOrdered() {
			marker = fmt.Sprint(list.Start%1e6+len(items), ". ")
		}
		if content := w.blocks(item, depth); content != "" {
			items = append(items, prefixed(content, marker, strings.Repeat(" ", len(marker))))
		}
	}
	if list.IsTight {
		return strings.Join(items, "\n")
	}
	return Paragraphs(items...)
}

func (w rewriter) table(table *gfm.Table) string {
	rules := map[gfm.Alignment]string{gfm.AlignNone: "---|", gfm.AlignLeft: ":--|", gfm.AlignRight: "--:|", gfm.AlignCenter: ":-:|"}
	var out strings.Builder
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		out.WriteString("\n|")
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			out.WriteString(" " + w.inline(cell, true) + " |")
		}
		if row == table.FirstChild() {
			out.WriteString("\n|")
			for _, alignment := range table.Alignments {
				out.WriteString(rules[alignment])
			}
		}
	}
	return strings.TrimSpace(out.String())
}

// prefixed puts first before the first line of a text, and rest before each other one.
func prefixed(text, first, rest string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line == "\n" {
			first = strings.TrimRight(first, " ")
		}
		out.WriteString(first + line)
		first = rest
	}
	return out.String()
}
