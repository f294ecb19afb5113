package checkout

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// Report is what a command has to say. Its JSON form is the report itself.
type Report interface {
	print(p *printer)
}

// Print writes a report for a person or, as JSON, for a program.
func Print(out io.Writer, report Report, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(report)
	}
	var p printer
	report.print(&p)
	p.endTable()
	_, err := io.WriteString(out, p.text.String())
	return err
}

// Printable replaces the characters by which a text could command a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if excerpt.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// printer lines up each run of rows as a table.
type printer struct {
	text strings.Builder
	rows []string
}

func (p *printer) linef(format string, args ...any) {
	p.endTable()
	p.text.WriteString(Printable(fmt.Sprintf(format, args...)) + "\n")
}

// markdown prints a message that was worded for a comment.
func (p *printer) markdown(text string) { p.linef("%s", inTerminal(text)) }

// headingf starts a new paragraph.
func (p *printer) headingf(format string, args ...any) {
	p.endTable()
	if p.text.Len() > 0 {
		p.text.WriteString("\n")
	}
	p.linef(format, args...)
}

func (p *printer) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = Printable(excerpt.OneLine(cell))
	}
	p.rows = append(p.rows, "  "+strings.Join(cells, "\t")+"\n")
}

func (p *printer) endTable() {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	for _, row := range p.rows {
		_, _ = io.WriteString(table, row) // a strings.Builder cannot fail
	}
	_ = table.Flush()
	for line := range strings.Lines(aligned.String()) {
		p.text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	p.rows = nil
}

// shortTitle fits a title into a line of a table.
func shortTitle(text string) string { return excerpt.Line(text, 90) }

func ago(at time.Time) string {
	if time.Since(at).Abs() < time.Minute {
		return "just now"
	}
	return humanize.Time(at)
}

func section[T any](p *printer, title string, items []T, cells func(T) []string) {
	if len(items) > 0 {
		p.headingf("%s", title)
	}
	for _, item := range items {
		p.row(cells(item)...)
	}
}
