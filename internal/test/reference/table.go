package reference

import "strings"

// Table is Markdown. Its first row is the heading.
func Table(rows ...[]string) string {
	var table strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			table.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		table.WriteString("|\n")
		if i == 0 {
			table.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return table.String()
}

// Code lists words as code, and leaves empty ones out.
func Code(words ...string) string {
	var spans []string
	for _, word := range words {
		if word != "" {
			spans = append(spans, "`"+word+"`")
		}
	}
	return strings.Join(spans, ", ")
}

// Plain keeps text that was written for a terminal from being read as Markdown.
func Plain(text string) string { return strings.NewReplacer("<", `\<`, "*", `\*`).Replace(text) }

// Rows returns the cells of each row in a page's tables that begins with code.
func Rows(page string) (rows [][]string) {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "| `") {
			cells := strings.Split(strings.Trim(line, "|\n"), "|")
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			rows = append(rows, cells)
		}
	}
	return rows
}
