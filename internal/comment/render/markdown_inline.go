package render

import (
	"html"
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// inlineWriter writes the content of one paragraph, heading or cell. What it has is, in this
// order: done; markup, which is yet to be made inert; and words, which are yet to be escaped.
// Both wait for what follows, since a directive can be spread over several nodes.
type inlineWriter struct {
	rewriter
	inCell, inLink      bool
	done, markup, words strings.Builder
}

func (w rewriter) inline(parent ast.Node, inCell bool) string {
	out := inlineWriter{rewriter: w, inCell: inCell}
	out.children(parent)
	out.verbatim("")
	return strings.TrimSpace(out.done.String())
}

func (w *inlineWriter) children(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			w.words.WriteString(decoded(node.Value(w.source)))
			if node.SoftLineBreak() || node.HardLineBreak() {
				w.words.WriteString("\n")
			}
		case *ast.CodeSpan:
			var code strings.Builder
			for part := node.FirstChild(); part != nil; part = part.NextSibling() {
				if part, ok := part.(*ast.Text); ok {
					code.Write(part.Value(w.source))
				}
			}
			w.codeSpan(strings.ReplaceAll(code.String(), "\n", " "))
		case *ast.Emphasis:
			w.between(strings.Repeat("*", node.Level), node)
		case *gfm.Strikethrough:
			w.between("~~", node)
		case *ast.Link:
			w.link(node, decoded(node.Destination))
		case *ast.Image: // as a link, so that nothing is fetched
			w.link(node, decoded(node.Destination))
		case *ast.AutoLink:
			if node.AutoLinkType == ast.AutoLinkEmail {
				w.codeSpan(string(node.Label(w.source)))
			} else {
				w.address(string(node.URL(w.source)))
			}
		default:
			w.children(node)
		}
	}
}

var escapeOrEntity = regexp.MustCompile(`\\[[:punct:]]|&#?\w+;`)

// decoded is the text that a piece of source stands for, on one line.
func decoded(source []byte) string {
	return escapeOrEntity.ReplaceAllStringFunc(string(source), func(match string) string {
		if match[0] == '\\' {
			return match[1:]
		}
		return strings.ReplaceAll(withoutHidden(html.UnescapeString(match)), "\n", " ")
	})
}

var (
	// special has each character that means something within a line. An underscore inside a word does not.
	special = regexp.MustCompile("[[:alnum:]]+(?:_[[:alnum:]]+)+|&[#[:alnum:]]|[\\\\`*_\\[\\]<>|~${}]")
	// linked is what a forge makes a link of by itself, backticks and all, or Gitea an image.
	linked = regexp.MustCompile(`(?i)(:)(//)|(www)(\.)|(@)(\w)|(\[)(\[)`)
)

func escaped(words string) string {
	for linked.MatchString(words) {
		words = linked.ReplaceAllString(words, "$1$3$5$7"+joiner+"$2$4$6$8")
	}
	return special.ReplaceAllStringFunc(Inert(words), func(match string) string {
		if util.IsAlphaNumeric(match[0]) {
			return match
		}
		return `\` + match
	})
}

func (w *inlineWriter) mark(markup string) {
	w.markup.WriteString(escaped(w.words.String()) + markup)
	w.words.Reset()
}

func (w *inlineWriter) verbatim(text string) {
	w.mark("")
	w.done.WriteString(Inert(w.markup.String()) + text)
	w.markup.Reset()
}

// last is the byte that was written last, or a space.
func (w *inlineWriter) last() byte {
	for _, part := range []string{w.words.String(), w.markup.String(), w.done.String()} {
		if part != "" {
			return part[len(part)-1]
		}
	}
	return ' '
}

func (w *inlineWriter) between(delimiter string, node ast.Node) {
	w.mark(delimiter)
	w.children(node)
	w.mark(delimiter)
}

func (w *inlineWriter) codeSpan(code string) {
	// Forges differ on whether a backslash before an escaped bar ends the cell.
	if strings.TrimSpace(code) == "" || w.inCell && strings.Contains(code, `\|`) {
		w.words.WriteString(code)
		return
	}
	// Its opening backtick must not join another, or be taken for a part of an email address.
	if last := w.last(); last == '`' || strings.Contains(code, "@") && !util.IsSpace(last) {
		w.mark(joiner)
	}
	code = w.code(code)
	if w.inCell {
		code = strings.ReplaceAll(code, "|", `\|`)
	}
	ticks := excerpt.Fence(code, 1)
	if len(ticks) > 1 || code[0] == ' ' {
		code = " " + code + " "
	}
	w.verbatim(ticks + code + ticks)
}

// link shows an address that must not be followed as code.
func (w *inlineWriter) link(label ast.Node, address string) {
	if !label.HasChildren() {
		w.address(address)
		return
	}
	target, ok := w.target(address)
	if !ok {
		w.children(label)
		if address != "" {
			w.words.WriteString(" (")
			w.codeSpan(address)
			w.words.WriteString(")")
		}
		return
	}
	if w.last() == '!' {
		w.mark(joiner)
	}
	w.mark("[")
	w.inLink = true
	w.children(label)
	w.inLink = false
	w.mark("](")
	w.verbatim(target + ")")
}

func (w *inlineWriter) address(address string) {
	if target, ok := w.target(address); ok {
		w.verbatim("<" + target + ">")
	} else {
		w.codeSpan(address)
	}
}

var (
	webAddress = regexp.MustCompile(`^https?://[[:alnum:]][\w.:-]*([/?#]|$)`)
	// unescapable has what could end an address or mean something in it, besides what URLEscape takes.
	unescapable = strings.NewReplacer("(", "%28", ")", "%29", "$", "%24", "*", "%2A", "|", "%7C", "`", "%60", `\`, "%5C", ";", "%3B")
)

// target reports whether an address may be a link. One to an issue is a reference, as is one that is relative on GitLab.
func (w *inlineWriter) target(address string) (string, bool) {
	target := unescapable.Replace(string(util.URLEscape([]byte(address), false)))
	plain := target
	if page, part, _ := strings.Cut(target, "#"); part != "" && unicode.IsLetter(rune(part[0])) {
		plain = page + " " + part
	}
	return target, !w.inLink && webAddress.MatchString(target) && Inert(plain) == plain
}
