// Package command finds and parses the commands in a comment.
package command

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Prefix starts each command.
const Prefix = "/harness"

// maxBodyBytes is as far as a comment is read. Markdown of some shapes takes a parser quadratic time.
const maxBodyBytes = 64 << 10

// Line is a command as it was typed.
type Line struct {
	// Words begin with Prefix, or a near miss of it.
	Words []string
	// Text is the whole line.
	Text string
	// Preceding is the comment above it, and Spaced says that a blank line is below it.
	Preceding string
	Spaced    bool
	// Following is the rest of the comment.
	Following string
	// Mention is set if it was typed as a mention of the bot, and not as the `do` that it stands for.
	Mention bool
}

// Keyboards and web pages put these into text unasked.
var asTyped = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u200e", "", "\u200f", "", "\u2060", "", "\u00ad", "",
	"\u00a0", " ", "\x00", "")

// pastedImage is what GitHub inserts for a screenshot. Markdown takes the lines under it for HTML, though they are shown as text.
var pastedImage = regexp.MustCompile(`(?m)^<(img [^<>\n]*>)`)

// In lists the commands of a comment, for the bot with this login. Those
// of any harness, of other bots and of edited comments do not count.
func In(c forge.Comment, bot string) []Line {
	switch {
	case c.Edited || c.Author.Bot || comment.IsOurs(c.Body):
		return nil
	case c.HandOver != "":
		return []Line{do("")}
	}
	return withMentions(find(c.Body, bot))
}

// Find lists the commands that stand at the start of a line, outside quotes and code.
func Find(body string) []Line { return find(body, "") }

// Before returns what a comment says above its first command, or mention of the bot with this login.
func Before(body, bot string) string {
	lines := find(body, bot)
	if lines == nil {
		return body
	}
	before, _, _ := strings.Cut("\n"+asTyped.Replace(body), "\n"+lines[0].Text)
	return before
}

// find lists the commands, and the mentions of bot unless that is empty.
func find(body, bot string) []Line {
	body = withoutMail(asTyped.Replace(body))
	var lines []Line
	var prose map[int]bool
	for start := 0; start < min(len(body), maxBodyBytes); {
		line, following, _ := strings.Cut(body[start:], "\n")
		if words := strings.Fields(line); isCommand(words) || isMention(words, bot) {
			if prose == nil {
				prose = proseStarts([]byte(body[:min(len(body), maxBodyBytes)]))
			}
			if prose[start+strings.Index(line, words[0])] {
				next, _, more := strings.Cut(following, "\n")
				lines = append(lines, Line{Words: words, Text: line, Preceding: trimLines(body[:start]),
					Spaced: more && strings.TrimSpace(next) == "", Following: trimLines(following)})
			}
		}
		start += len(line) + 1
	}
	return lines
}

func isCommand(words []string) bool {
	if len(words) == 0 || !strings.HasPrefix(words[0], "/") || len(words[0]) > len(Prefix)+2 {
		return false
	}
	first := strings.ToLower(words[0])
	return first == Prefix || len(words) > 1 && strings.Count(first, "/") == 1 && levenshtein.ComputeDistance(first, Prefix) <= 2
}

// proseStarts marks the offsets at which plain text begins, outside quotes and code.
func proseStarts(source []byte) map[int]bool {
	starts := map[int]bool{}
	source = pastedImage.ReplaceAll(source, []byte(".$1"))
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.Blockquote, *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			starts[node.Segment.Start] = true
		}
		return ast.WalkContinue, nil
	})
	return starts
}

// trimLines leaves the first line its indentation, which may be that of code.
func trimLines(text string) string {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	indented := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	return text[strings.LastIndexByte(text[:indented], '\n')+1:]
}
