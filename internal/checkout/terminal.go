package checkout

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// inTerminal lays out a message's Markdown as plain text. Code stays as it is:
// it may be a check's output, or a patch to apply.
func inTerminal(markdown string) string {
	source := []byte(markdown)
	return layOut(goldmark.DefaultParser().Parse(text.NewReader(source)), source)
}

func layOut(node ast.Node, source []byte) string {
	var parts []string
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		parts = append(parts, layOut(child, source))
	}
	switch n := node.(type) {
	case *ast.Document, *ast.Blockquote:
		return strings.Join(parts, "\n\n")
	case *ast.List:
		for i, item := range parts {
			marker := "- "
			if n.IsOrdered() {
				marker = fmt.Sprintf("%d. ", n.Start+i)
			}
			parts[i] = marker + strings.ReplaceAll(item, "\n", "\n  ")
		}
		return strings.Join(parts, "\n")
	case *ast.ListItem:
		return strings.Join(parts, "\n")
	case *ast.FencedCodeBlock:
		return excerpt.Block(string(n.Language(source)), strings.TrimSuffix(string(n.Lines().Value(source)), "\n"))
	case *ast.CodeBlock, *ast.HTMLBlock:
		return strings.TrimSuffix(string(n.Lines().Value(source)), "\n")
	case *ast.RawHTML:
		return string(n.Segments.Value(source))
	case *ast.AutoLink:
		return string(n.URL(source))
	case *ast.Link:
		return strings.Join(parts, "") + " (" + string(n.Destination) + ")"
	case *ast.CodeSpan:
		return "`" + strings.Join(parts, "") + "`"
	case *ast.Text:
		if n.SoftLineBreak() || n.HardLineBreak() {
			return string(n.Value(source)) + "\n"
		}
		return string(n.Value(source))
	}
	return strings.Join(parts, "")
}
