// Package excerpt shortens and quotes text for prompts, comments and pages.
package excerpt

import (
	"strings"
	"unicode"
)

const ellipsis = "…"

// Start returns valid UTF-8: at most limit bytes from the start of text, and an ellipsis if there was more.
func Start(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + ellipsis
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// End is Start for the other end of text.
func End(text string, limit int) string {
	if len(text) > limit {
		return ellipsis + strings.ToValidUTF8(text[len(text)-limit:], "")
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// IsControl reports a character that could command a terminal, or hide or reorder text. Line feeds and tabs are none.
func IsControl(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r))
}

// OneLine puts a single space for each run of white space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Line makes text one line of at most limit characters, the ellipsis included.
func Line(text string, limit int) string {
	runes := []rune(OneLine(text))
	if len(runes) > limit {
		return string(runes[:limit-1]) + ellipsis
	}
	return string(runes)
}

// Fence returns at least n backticks, and more than any run of them in text.
func Fence(text string, n int) string {
	run := 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		n = max(n, run+1)
	}
	return strings.Repeat("`", n)
}

// Block is a Markdown code block that nothing in text can close.
func Block(language, text string) string {
	fence := Fence(text, 3)
	return fence + language + "\n" + text + "\n" + fence
}

// Quoted is a Block of no language, without the line ends that text closes with.
func Quoted(text string) string { return Block("", strings.TrimRight(text, "\n")) }
