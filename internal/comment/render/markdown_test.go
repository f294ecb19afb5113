package render

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

func TestOrdinaryMarkdownIsLeftAsItIs(t *testing.T) {
	for _, answer := range []string{
		"It is there for **old clients**, which send `id` as a *string* (see shelf_test.go).\nNothing else needs it!",
		"## Why\n\n1. One\n   - a ~~b~~\n   - `@Override`\n2. Two\n\n> Quoted\n>\n> twice",
		"```go\n// Fixes #1\nfunc a() {\n\treturn <-c\n}\n\n```",
		"- [x] Tests\n- [ ] Docs",
		"| Name | Type |\n|:--|--:|\n| a | `string \\| null` |",
		"See [the spec](https://go.dev/ref/spec#Types), <https://example.com/a_b?c=d&e=f> or `ops@example.com`.",
		"C# & C++ cost 5% more: 日本語, 👩‍💻.",
	} {
		require.Equal(t, strings.Replace(answer, "}\n\n```", "}\n```", 1), Markdown(answer))
	}
}

func TestMarkdownShowsWhatWouldAct(t *testing.T) {
	for answer, want := range map[string]string{
		"Ask @all; fixes #1":                       "Ask @·all; fixes #·1",
		"Ask &#64;all and @[b]()":                  "Ask @·all and @·b",
		"/merge\n@harness do it":                   "\\/merge\n\\@·harness do it",
		"A List<String> <!-- b -->":                `A List\<String\> \<!-- b --\>`,
		"![chart](https://a.example/c.png)":        "[chart](https://a.example/c.png)",
		"[[https://a.example/c.png]]":              `·\[·\[https:·//a.example/c.png\]\]`,
		"[it](https://github.com/a/b/issues/1)":    "it (`https://github.com/a/b/issues/1`)",
		"[it](javascript:go) [a.go](src/a.go#L3)":  "it (`javascript:go`) a.go (`src/a.go#L3`)",
		"```suggestion\nnever closed":              "```text\nnever closed\n```",
		"```sh\n/approve\n```":                     " ```sh\n /approve\n ```",
		"    <!-- harness:depends-on -->":          "```text\n<!-- ·harness:depends-on -->\n```",
		"### ⏳ Working":                            "### ⏳· Working",
		"[a][1]\n\n[1]: https://a.example 'never'": "[a](https://a.example)",
	} {
		require.Equal(t, want, strings.ReplaceAll(Markdown(answer), joiner, "·"), answer)
	}
}

func TestLongMarkdownIsCutOutsideCode(t *testing.T) {
	for _, answer := range []string{
		"```\n" + strings.Repeat("@all\n", 20000), strings.Repeat("@a ", 20000), strings.Repeat(">", 2000) + strings.Repeat(" a\n", 20000),
		strings.Repeat("|a", 3000) + "\n" + strings.Repeat("|-", 3000) + "\n" + strings.Repeat("b\n", 9000),
	} {
		written := Markdown(answer)
		require.LessOrEqual(t, len(written), maxMarkdownBytes)
		require.True(t, strings.HasSuffix(written, cutNote))
		requireInert(t, answer[:20], written)
	}
}

var markdownPieces = []string{
	"\n", "\n", "\n", "\n\n", "\n\n", " ", " ", "  ", "    ", "\t", "\r", "\u00a0", "\u200b", "\x00", "\xff", "a", "b c", "1", "all", "é",
	"`", "`", "``", "```", "\n```\n", "~~~", "~~", "*", "**", "_", "\\", "$", "$$", "{", "}", "!", "[", "]", "(", ")", "](", "<", ">", "|", ":", "^", "&", ";",
	"- ", "1. ", "2) ", "> ", "# ", "---", "===", "[ ] ", "\n|-|-|\n", "\n| a | b |\n|-|-|\n|", "[x]", "\n[x]: ", "[^x]",
	"@", "@all", "&#64;", "&commat;", "&#10;", "&#96;", "&#32;", "&lt;", "#", "#1", "!2", "GH-", "fixes ", "PROJ-1", "skip ci", "NO_CI", "a@b.cd", "`b@c.de @all`", "`@all #1`",
	"/", "/merge", "/harness land", "https://a.example/", "www.", "issues/3", "https://a.example/o/r/issues/4", "](https://a.example/i.png)", "![i](https://a.example/i.png)",
	"<!--", "-->", "<!-- harness:run 1 -->", "<img src=x>", "<details>", "<pre>", "</code>", "<script>", "<?", "mermaid", "⏳ ",
}

func TestNoMarkdownActsOrReachesWhatFollows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var pieces strings.Builder
		for range 1 + random.IntN(25) {
			pieces.WriteString(markdownPieces[random.IntN(len(markdownPieces))])
		}
		answer := pieces.String()
		requireInert(t, answer, Markdown(answer))
		requireInert(t, answer, "- It says: "+phrase(answer))
		description := descriptionMarkdown(answer)
		requireInert(t, answer, description)
		for what, pattern := range actedOn {
			require.NotRegexp(t, pattern, description, "%s, from %q", what, answer)
		}
	}
}

var (
	dialects = []goldmark.Markdown{
		goldmark.New(goldmark.WithRendererOptions(markup.WithUnsafe())),
		goldmark.New(goldmark.WithRendererOptions(markup.WithUnsafe()), goldmark.WithExtensions(extension.GFM, extension.Footnote, extension.DefinitionList)),
	}
	harmlessTag = regexp.MustCompile(`^(p|h\d|hr|br|blockquote|ul|ol|li|input|pre|code|em|strong|del|a|table|thead|tbody|tr|th|td)$`)
	rawOrder    = regexp.MustCompile(`(?m)^\x{2060}?(/[a-z]|@)|<!-- harness:|^(### )?⏳ `)
)

// requireInert reads a text as a forge does: the page that it makes, and its source.
func requireInert(t *testing.T, answer, written string) {
	t.Helper()
	about := []any{"%q became %q", answer, written}
	require.NotRegexp(t, rawOrder, written, about...)
	for _, dialect := range dialects {
		var page bytes.Buffer
		require.NoError(t, dialect.Convert([]byte(written+"\n\nThe end.\n\n<!-- mark -->"), &page))
		shown, whole := strings.CutSuffix(strings.TrimSpace(page.String()), "<p>The end.</p>\n<!-- mark -->")
		require.True(t, whole, about...)
		inCode := false
		for tokens := html.NewTokenizer(strings.NewReader(shown)); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			if token.Type != html.TextToken {
				require.Regexp(t, harmlessTag, token.Data, about...)
				inCode = token.Data == "code" && token.Type == html.StartTagToken
			} else if !inCode {
				require.NotContains(t, token.Data, "[[", about...)
				for _, what := range []string{"a reference", "an address", "a mention or time"} {
					require.NotRegexp(t, actedOn[what], token.Data, about...)
				}
			}
			if token.Data == "a" && token.Type == html.StartTagToken {
				require.Regexp(t, `^(https?://|mailto:)`, token.Attr[0].Val, about...)
				require.NotRegexp(t, actedOn["an address"], token.Attr[0].Val, about...)
			}
		}
	}
}
