package document

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

var (
	syntaxLine = regexp.MustCompile(`^line (\d+): `)
	// riskyValue finds {number}-{slug}, **/*.go, @name and "fix: it", typed with no quotes.
	riskyValue = regexp.MustCompile(`(?m)^ *(?:(?:- +)?\w+: +(\w.*: .*)|(?:- +)?(?:\w+: |- ) *((?:\{\w+\}\S|\*[*./]|[@\x60]).*))$`)
)

// ConflictLine returns the line of the first marker that a merge left, or zero.
func ConflictLine(data []byte) int {
	const marker = "<<<<<<< "
	if bytes.HasPrefix(data, []byte(marker)) {
		return 1
	}
	before, _, found := bytes.Cut(data, []byte("\n"+marker))
	if !found {
		return 0
	}
	return 2 + bytes.Count(before, []byte("\n"))
}

func syntaxError(file string, data []byte, err error) error {
	if line := ConflictLine(data); line > 0 {
		return Errorf(file, line, "a merge conflict was left unresolved here")
	}
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if match := syntaxLine.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	if line == 0 && !strings.Contains(message, "anchor") && utf8.Valid(data) {
		line = 1 // the library numbers all lines but the first
	}
	// The fault is on that line or just before it.
	lines := bytes.SplitN(data, []byte("\n"), line+1)
	for number := min(line, len(lines)); number >= max(line-2, 1); number-- {
		switch text := lines[number-1]; {
		case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("\t")):
			return Errorf(file, number, "this is not valid YAML: indent with spaces, not tabs")
		case bytes.HasPrefix(text, []byte("```")):
			return Errorf(file, number, "this is not valid YAML: remove the Markdown fence")
		case bytes.Contains(text, []byte("\u00a0")):
			return Errorf(file, number, "this is not valid YAML: the line has a no-break space; type a plain one")
		}
	}
	if number, value := needsQuotes(data); number > 0 {
		return Errorf(file, number, "this is not valid YAML: put the value in quotes, as in %s", Quote(value))
	}
	return Errorf(file, line, "this is not valid YAML: %s", message)
}

// needsQuotes finds a value that is the file's first fault. The library often names only the line that its mapping starts on.
func needsQuotes(data []byte) (line int, value string) {
	const mostTries = 3
	parses := func(text []byte) bool { return yaml.Unmarshal(text, new(yaml.Node)) == nil }
	for _, match := range riskyValue.FindAllSubmatchIndex(data, mostTries) {
		start, end := max(match[2], match[4]), match[1]
		if !parses(data[:end]) && parses(slices.Concat(data[:start], []byte("text"))) {
			return 1 + bytes.Count(data[:start], []byte("\n")), strings.TrimSpace(string(data[start:end]))
		}
	}
	return 0, ""
}
