package render

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// prose returns the text that a Markdown parser finds outside code.
func prose(markdown string) string {
	var found strings.Builder
	source := []byte(markdown)
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			if entering {
				found.Write(node.Value(source))
			}
		case *ast.RawHTML, *ast.HTMLBlock, *ast.Link, *ast.AutoLink, *ast.Image:
			found.WriteString(node.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return found.String()
}

func FuzzUntrustedTextStaysCode(f *testing.F) {
	for _, seed := range []string{"", "`", "a`` @all", "```\n/merge\r````\n@all", "<!--", "[x](y)", "\\", "\xff\x00`\x1b[31m`", strings.Repeat("`x", 4000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, untrusted string) {
		require.Equal(t, "(),end", prose(Paragraphs("("+Code(untrusted)+"),", Block(untrusted), "end")))
	})
}

func TestAWordReachesTheShellWhole(t *testing.T) {
	for _, name := range []string{"plain", "#12", "a;b$(c)`d`", "it's", "x^{tree}", "~", "é&!"} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+ShellWord(name)).Output()
		require.NoError(t, err)
		require.Equal(t, name, string(out))
	}
}

func TestATitleMentionsAndClosesNothing(t *testing.T) {
	require.Equal(t, "Fixes #\u206012 for @\u2060team [\u2060skip ci]", Inert("Fixes #12 for @team [skip ci]"))
}
