package excerpt

import "strings"

// maxCells bounds a table. Each short row is filled up, so a small text can stand for a huge one.
const maxCells = 100_000

// Parsable returns as much of a Markdown text as is cheap to parse, and at most limit bytes.
func Parsable(text string, limit int) string {
	text = text[:min(len(text), limit)]
	end, columns, cells := 0, 0, 0
	for line := range strings.Lines(text) {
		columns = max(columns, strings.Count(line, "|"))
		if strings.TrimSpace(line) == "" {
			columns = 0
		}
		cells += columns
		if cells > maxCells {
			break
		}
		end += len(line)
	}
	return strings.ToValidUTF8(text[:end], "")
}
