package comment

import (
	"regexp"
	"strings"
	"unicode"
)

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
