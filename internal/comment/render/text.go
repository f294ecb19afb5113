// Package render writes what the bot says. Text of users and agents appears as code,
// or through Markdown, so that a forge acts on no mention, reference, keyword or command in it.
package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	maxInlineRunes = 300
	maxBlockBytes  = 6000
	// MaxListed is how many items a list shows.
	MaxListed = 30
)

var colourCodes = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// Plain drops colour codes and what could hide or reorder text, and makes each line end a plain one.
func Plain(text string) string {
	if strings.ContainsAny(text, "\r\x1b") { // a page shows thousands of texts
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(colourCodes.ReplaceAllString(text, ""))
	}
	return strings.Map(func(r rune) rune {
		if excerpt.IsControl(r) {
			return -1
		}
		return r
	}, text)
}

// Code shows untrusted text within a line.
func Code(text string) string { return CodeUpTo(text, maxInlineRunes) }

// CodeUpTo is Code for a longer text.
func CodeUpTo(text string, maxRunes int) string {
	runes := []rune(excerpt.OneLine(Plain(text)))
	if len(runes) > maxRunes {
		runes = append(runes[:maxRunes], '…')
	}
	text = string(runes)
	if text == "" {
		return "` `"
	}
	if ticks := excerpt.Fence(text, 1); len(ticks) > 1 {
		return ticks + " " + text + " " + ticks
	}
	return "`" + text + "`"
}

func clip(text string, limit int) string { return excerpt.Line(Plain(text), limit) }

// Block shows untrusted text as a paragraph. Of a long text it keeps the end.
func Block(text string) string {
	return excerpt.Block("text", excerpt.End(strings.Trim(Plain(text), "\n"), maxBlockBytes))
}

// shell shows commands that can be pasted.
func shell(commands ...string) string { return excerpt.Block("sh", strings.Join(commands, "\n")) }

// ShellWord quotes one argument for a shell. The library leaves a leading # bare, which would begin a comment.
func ShellWord(text string) string {
	quoted := shellquote.Join(text)
	if strings.HasPrefix(quoted, "#") {
		return `\` + quoted
	}
	return quoted
}

// Short shows a commit's id. Forges make a link of it.
func Short(id string) string { return id[:min(len(id), 10)] }

// Paragraphs joins the parts that are not empty.
func Paragraphs(parts ...string) string {
	return strings.Join(slicesx.Filter(parts, func(part string) bool { return part != "" }), "\n\n")
}

// Bullets lists the first items, and counts the rest.
func Bullets[T any](items []T, show func(T) string) string {
	lines := slicesx.Map(items[:min(len(items), MaxListed)], func(item T) string { return "- " + show(item) })
	if rest := len(items) - MaxListed; rest > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", rest))
	}
	return strings.Join(lines, "\n")
}

func codes(texts []string) string {
	return strings.Join(slicesx.Map(texts[:min(len(texts), MaxListed)], Code), ", ")
}

// Place names a line, a file or neither.
func Place(path string, line int) string {
	switch {
	case path == "":
		return "the whole pull request"
	case line == 0:
		return Code(path)
	}
	return Code(fmt.Sprintf("%s:%d", path, line))
}
