package tasklist

import (
	"strings"
	"unicode/utf8"
)

const (
	maxIDLength = 40
	keyDigits   = 10
	// hyphens has those that models and word processors put for the plain one.
	hyphens = "-\u2010\u2011–"
)

// key is an id without the differences of case, padding and punctuation, so
// that t3, T03 and T-003 have the same one. Keys sort in the order of numbers.
type key string

func keyOf(id string) key {
	var k strings.Builder
	k.Grow(len(id) + 2*keyDigits)
	if id != "" && isDigit(id[0]) {
		k.WriteByte('.')
	}
	for id != "" {
		run := span(id, isDigit)
		switch {
		case run > 0:
			number := strings.TrimLeft(id[:run], "0")
			k.WriteString("0000000000"[:max(keyDigits-len(number), 0)])
			k.WriteString(number)
			k.WriteByte('.')
		case isLetter(id[0]):
			run = span(id, isLetter)
			k.WriteString(strings.ToUpper(id[:run]))
			k.WriteByte('.')
		}
		id = id[max(run, 1):]
	}
	return key(k.String())
}

// family is the letters that an id starts with; "2.1" has none.
func (k key) family() string {
	family, _, _ := strings.Cut(string(k), ".")
	return family
}

// prefix is what stands before the T of WEB-T003 or 001-T003. Other ids have none.
func (k key) prefix() key {
	return k[:strings.Index(string(k), ".T.")+1]
}

func (k key) inFamily(family string) key {
	return key(family) + k[len(k.family()):]
}

// extends reports whether k is a part of other, as 2.1 is of 2.
func (k key) extends(other key) bool {
	return len(k) > len(other) && strings.HasPrefix(string(k), string(other))
}

// whole returns the key of 2 for that of 2.1.
func (k key) whole() key {
	return k[:strings.LastIndexByte(string(k[:len(k)-1]), '.')+1]
}

// scanID returns the id that text starts with, or "": letters and digits with
// at least one digit, joined by single dots, dashes or underscores.
func scanID(text string) string {
	end := span(text, isAlphanumeric)
	for end > 0 && end <= maxIDLength {
		joint, size := utf8.DecodeRuneInString(text[end:])
		next := text[end+size:]
		run := span(next, isAlphanumeric)
		// In "T001-Create" and "1.Create", the title follows at once.
		startsTitle := run > 1 && isUpper(next[0]) && isLower(next[1]) && !strings.ContainsAny(next[:run], "0123456789")
		if !strings.ContainsRune(hyphens+"_.", joint) || run == 0 || startsTitle || (joint == '.' && !isDigit(next[0]) && run > 1) {
			break
		}
		end += size + run
	}
	if end > maxIDLength || !strings.ContainsAny(text[:end], "0123456789") {
		return ""
	}
	return text[:end]
}

// splitRange reads "T005-T008", "T005-008" and "1.2-1.4".
func splitRange(id string) (from, to string, ok bool) {
	for i, r := range id {
		if !strings.ContainsRune(hyphens, r) {
			continue
		}
		from, to = id[:i], id[i+utf8.RuneLen(r):]
		if to == "" || !strings.ContainsAny(from, "0123456789") {
			continue
		}
		family := keyOf(from).family()
		if isDigit(to[0]) {
			to = from[:strings.IndexAny(from, "0123456789")] + to
		}
		if keyOf(to).family() == family && strings.ContainsAny(to, "0123456789") {
			return from, to, true
		}
	}
	return "", "", false
}

// isPadded reports whether an id's first number has leading zeros, as in GW-001.
func isPadded(id string) bool {
	digits := id[strings.IndexAny(id, "0123456789"):]
	return digits[0] == '0' && span(digits, isDigit) > 1
}

func span(text string, accept func(byte) bool) int {
	for i := range len(text) {
		if !accept(text[i]) {
			return i
		}
	}
	return len(text)
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool       { return isUpper(c) || isLower(c) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
