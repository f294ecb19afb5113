package tasklist

import (
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// maxColumns is how many cells of a row are read.
const maxColumns = 32

var (
	titleColumn  = lazy.Regexp(`(?i)^(?:task|title|name|summary|descri\pL+|task (?:name|description)|任务|任務|描述|内容|タスク)$`)
	statusColumn = lazy.Regexp(`(?i)^(?:state|done|complete|completed|estado|状态|状態|狀態)$`)
	// tracingHeading finds the tables whose ticks say that a requirement has a task, not that the task is done.
	tracingHeading = lazy.Regexp(`(?i)coverage|traceab|mapping|validat`)
)

// cells splits a row at each bar that is not escaped. A cell keeps its length.
func cells(row string) []string {
	all := strings.SplitN(strings.ReplaceAll(row, `\|`, "\x00\x00"), "|", maxColumns+1)
	for i := range all {
		all[i] = strings.ReplaceAll(all[i], "\x00\x00", `\|`)
	}
	return all[:min(len(all), maxColumns)]
}

// parseColumns returns the names in a table's first row, with one spelling for the title and the status.
func parseColumns(row string) []string {
	names := cells(row)
	for i, name := range names {
		names[i] = strings.Trim(strings.ReplaceAll(name, "_", " "), " *?")
		switch {
		case titleColumn().MatchString(names[i]):
			names[i] = "title"
		case statusColumn().MatchString(names[i]):
			names[i] = "status"
		}
	}
	return names
}

// parseRow reads a table's row whose first or second cell is an id.
func parseRow(l line, columns []string) (h head, fields []string) {
	var ticked box
	at := l.start
	for i, cell := range cells(l.text) {
		text, column := strings.TrimSpace(cell), ""
		if i < len(columns) {
			column = columns[i]
		}
		inCell := parseHead(line{text: text, start: at + strings.Index(cell, text)})
		at += len(cell) + 1
		if !ticked.present() {
			ticked = inCell.box
		}
		isTitle := column == "title" || strings.Contains(text, " ") && !slices.Contains(columns[min(i, len(columns)):], "title")
		switch {
		case text == "":
		case h.id == "" && i <= 2 && inCell.lettered():
			h = inCell
		case text == "[P]" || strings.HasPrefix(text, "U") && storyName().FindString(text) == text:
			h.tags += "[" + strings.Trim(text, "[]") + "] "
		case h.id != "" && h.rest == "" && isTitle && !inCell.box.present():
			h.rest = strings.ReplaceAll(text, `\|`, "|")
		case column != "":
			fields = append(fields, column+": "+text)
		}
	}
	h.box = ticked
	return h, fields
}

// addRowFields gives a heading the status and dependencies that a table of the tasks has for it.
func addRowFields(tasks, rows []*candidate) {
	fields := make(map[key][]string, len(rows))
	for _, row := range rows {
		if fields[row.key] == nil && !tracingHeading().MatchString(row.section.title) {
			fields[row.key] = row.fields
		}
	}
	for _, task := range tasks {
		if task.heading > 0 {
			task.fields = fields[task.key]
		}
	}
}
