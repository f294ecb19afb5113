package comment

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

var (
	forgeMarkdown = goldmark.New(goldmark.WithRendererOptions(markup.WithUnsafe()),
		goldmark.WithExtensions(extension.Table, extension.NewFootnote(extension.WithFootnoteBacklinkHTML(""))))
	blankLines = regexp.MustCompile(`\n{3,}`)
	// unshown are the elements whose content some forge removes, or a browser does not show.
	unshown = []string{"script", "style", "template", "noscript", "noembed", "noframes", "iframe", "xmp", "plaintext", "svg", "math", "rp", "video", "audio"}
)

// Visible returns the text of a comment that a reader sees. It leaves out HTML
// comments, attributes, link definitions, unused footnotes, surplus table cells and
// invisible characters, in which a writer could paste instructions for an agent without knowing.
// Of the attributes, it keeps the addresses of links and images, as Markdown has them.
func Visible(body string) string {
	var page bytes.Buffer
	_ = forgeMarkdown.Convert([]byte(excerpt.Parsable(body, maxBytes)), &page) // a buffer takes every write
	var view reader
	for tokens := html.NewTokenizer(&page); tokens.Next() != html.ErrorToken; {
		tokens.NextIsNotRawText() // forges disarm <title> and its like, so a comment in one is still a comment
		view.read(tokens.Token())
	}
	text := withoutInvisible(view.text.String())
	return strings.TrimSpace(blankLines.ReplaceAllString(text, "\n\n"))
}

func withoutInvisible(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) || unicode.IsControl(r) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}

// reader turns HTML into text that keeps the shape of code, lists and tables.
type reader struct {
	text           bytes.Buffer
	inBlock, inRow bool
	// href is the address of the link that is open, whose text begins at label.
	href  string
	label int
	// muted is the unshown element that is open, and depth how many of its name are.
	muted string
	depth int
}

func (v *reader) read(token html.Token) {
	opens := token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken
	switch {
	case token.Type == html.TextToken && v.depth == 0:
		if !v.inRow || token.Data != "\n" {
			v.text.WriteString(token.Data)
		}
	case !opens && token.Type != html.EndTagToken:
	case v.depth > 0:
		if token.Data == v.muted && opens {
			v.depth++
		} else if token.Data == v.muted {
			v.depth--
		}
	case opens && slices.Contains(unshown, token.Data):
		v.muted, v.depth = token.Data, 1
	case token.Data == "a" && opens:
		v.href, v.label = address(token, "href"), v.text.Len()
	case token.Data == "a":
		v.endLink()
	case token.Data == "img" && address(token, "src") != "":
		v.text.WriteString("![image](" + address(token, "src") + ")")
	case token.Data == "tr":
		v.inRow = opens
	case (token.Data == "td" || token.Data == "th") && !opens:
		v.text.WriteString(" | ")
	case token.Data == "pre":
		v.inBlock = opens
		v.text.WriteString("```\n")
	case token.Data == "code" && !v.inBlock:
		v.text.WriteString("`")
	case token.Data == "li" && opens:
		v.text.WriteString("- ")
	case token.Data == "p" && !opens:
		v.text.WriteString("\n")
	}
}

// endLink drops the address of a link that has no text, since nobody sees that there is one.
func (v *reader) endLink() {
	if label := string(v.text.Bytes()[v.label:]); v.href != "" && label != v.href && strings.ContainsFunc(label, isVisible) {
		v.text.Truncate(v.label)
		v.text.WriteString("[" + label + "](" + v.href + ")")
	}
	v.href = ""
}

func isVisible(r rune) bool {
	return unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.S) && !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r)
}

// plainAddress is one on the web or a path, in one word.
var plainAddress = regexp.MustCompile(`^(?:(?i:https?)://[!-~]+|[\w./][\w./%+~()@#?=&-]*)$`)

const maxAddressBytes = 2 << 10

func address(token html.Token, attribute string) string {
	for _, a := range token.Attr {
		if a.Key == attribute && len(a.Val) <= maxAddressBytes && plainAddress.MatchString(a.Val) {
			return strings.NewReplacer("(", "%28", ")", "%29").Replace(a.Val)
		}
	}
	return ""
}

var image = regexp.MustCompile(`!\[[^\]]*\]\(<?([^\s)>]+)`)

// Images lists the addresses of those in a text that Visible has returned, or that needed no change.
func Images(text string) []string {
	return slicesx.Map(image.FindAllStringSubmatch(text, -1), func(match []string) string { return match[1] })
}

// markupWords are those that a reader does not see and a writer means all the same:
// a bare tag, as in List<String>, the language of a block of code, and a link's address.
var markupWords = regexp.MustCompile("</?\\w{1,30} ?/?>|(?m:^ *(?:`{3,}|~{3,})[\\w+#-]{1,20} *$)|\\]\\([^\\s)]*\\)")

// Typed returns a writer's own request as it was typed, since rendering makes "init" of
// __init__. If that would pass on words that no reader sees, it returns what Visible does.
func Typed(body string) string {
	visible := Visible(body)
	unread := visible
	for _, r := range markupWords.ReplaceAllString(body, "") {
		if !unicode.IsLetter(r) {
			continue
		}
		_, rest, shown := strings.Cut(unread, string(r))
		if !shown {
			return visible
		}
		unread = rest
	}
	return withoutInvisible(body)
}

// Title is Visible for a title, which forges show as plain text.
func Title(title string) string { return strings.TrimSpace(withoutInvisible(title)) }
