package runner

import (
	"unicode"
	"unicode/utf8"
)

// An escape is how far a terminal's escape sequence has come.
type escape int

const (
	noEscape escape = iota
	escapeBegun
	inParameters // after ESC [
	inString     // after ESC ] and its like, until a bell or the next ESC
)

// An escapeStripper drops from a stream what a reader would not see: colour codes,
// control characters and bytes that are no text. Left in, they would hide a
// secret from the search, and whatever shows the text would join it up again.
type escapeStripper struct {
	escape escape
	// partial is the start of a character that the last write divided.
	partial []byte
}

func (p *escapeStripper) appendPlain(to, text []byte) []byte {
	if len(p.partial) > 0 {
		text, p.partial = append(p.partial, text...), nil
	}
	for len(text) > 0 {
		if p.escape == noEscape {
			if n := asciiPrefix(text); n > 0 {
				to, text = append(to, text[:n]...), text[n:]
				continue
			}
		}
		if !utf8.FullRune(text) {
			p.partial = append(p.partial, text...)
			break
		}
		r, size := utf8.DecodeRune(text)
		if p.shows(r) {
			to = append(to, text[:size]...)
		}
		text = text[size:]
	}
	return to
}

func asciiPrefix(text []byte) (n int) {
	for n < len(text) && ' ' <= text[n] && text[n] <= '~' {
		n++
	}
	return n
}

func (p *escapeStripper) shows(r rune) bool {
	switch {
	case r == '\n': // ends any sequence, so that a broken one costs only its line
		p.escape = noEscape
		return true
	case r == '\x1b':
		p.escape = escapeBegun
	case p.escape == noEscape:
		return r == '\t' || r == '\r' || r != utf8.RuneError && !unicode.In(r, unicode.Cc, unicode.Cf)
	case p.escape == inString:
		if r == '\a' {
			p.escape = noEscape
		}
	case p.escape == escapeBegun && r == '[':
		p.escape = inParameters
	case p.escape == escapeBegun && (r == ']' || r == 'P' || r == '_' || r == '^'):
		p.escape = inString
	case r >= '@' || p.escape == escapeBegun && r >= '0':
		p.escape = noEscape
	}
	return false
}

// printable strips a whole text as an escapeStripper does. What is left, JSON and databases take.
func printable(text string) string {
	return string(new(escapeStripper).appendPlain(nil, []byte(text)))
}
