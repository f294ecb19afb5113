package spec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

const (
	maxJournalBytes = 50 << 20
	// maxJournalFaults ends the reading of a file that is no journal at all.
	maxJournalFaults = 1000
)

// journal is operations.jsonl. A line that does not change is written back as it was.
type journal struct {
	entries  []journalEntry
	indexes  map[string]int
	warnings []document.Problem
	changed  bool
}

type journalEntry struct {
	Operation
	text []byte
	line int
}

func parseJournal(file string, data []byte) (*journal, error) {
	data, err := document.Text(file, data, maxJournalBytes)
	if err != nil {
		return nil, err
	}
	const shortestLine = 64
	expected := min(bytes.Count(data, []byte("\n")), len(data)/shortestLine) + 1
	j := &journal{entries: make([]journalEntry, 0, expected), indexes: make(map[string]int, expected)}
	var problems []document.Problem
	// A crash can also leave a file padded with zeros.
	rest := bytes.TrimRight(data, " \t\r\n\x00")
	for number := 1; len(rest) > 0 && len(problems) < maxJournalFaults; number++ {
		var text []byte
		text, rest, _ = bytes.Cut(rest, []byte("\n"))
		text = bytes.TrimSpace(text)
		if len(text) == 0 {
			continue
		}
		op, faults := parseOperation(text)
		switch first, doubled := j.indexes[op.ID]; {
		case faults != nil && len(rest) == 0 && isTorn(text):
			j.warnings = append(j.warnings, document.Problem{File: file, Line: number,
				Message: "the last line was cut short, as by a crash; the lines before it are kept, and the next write drops it"})
			continue
		case faults != nil && document.ConflictLine(text) > 0:
			return nil, document.Errorf(file, number, "a merge conflict was left unresolved here")
		case faults != nil && problems == nil && len(j.entries) == 0 && isOneValue(text, data):
			return nil, document.Errorf(file, number, "a journal has one JSON object on each line, with no list around them and no line breaks inside")
		case doubled && op.ID != "":
			faults = append(faults, fmt.Sprintf("id is %s, as on line %d; each operation needs its own id", document.Quote(op.ID), j.entries[first].line))
		}
		for _, fault := range faults {
			problems = append(problems, document.Problem{File: file, Line: number, Message: fault})
		}
		j.add(journalEntry{op, text, number})
	}
	return j, document.Invalid(problems...)
}

// isOneValue spots a journal that a formatter has made a list of, or spread over lines.
func isOneValue(firstLine, data []byte) bool {
	return string(firstLine) == "{" || firstLine[0] == '[' && json.Valid(data)
}

// isTorn reports whether text is the beginning of a JSON object.
func isTorn(text []byte) bool {
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	return text[0] == '{' && errors.Is(err, io.ErrUnexpectedEOF)
}

func (j *journal) add(entry journalEntry) {
	j.indexes[entry.ID] = len(j.entries)
	j.entries = append(j.entries, entry)
}

func (j *journal) bytes() []byte {
	size := 0
	for _, entry := range j.entries {
		size += len(entry.text) + 1
	}
	out := make([]byte, 0, size)
	for _, entry := range j.entries {
		out = append(append(out, entry.text...), '\n')
	}
	return out
}

// Record adds an operation to the journal, or rewrites the line with its id.
// A state that the operation has already passed changes nothing, so recording
// is safe to repeat.
func (s *Spec) Record(op Operation) error {
	i, known := s.journal.indexes[op.ID]
	if known {
		old := s.journal.entries[i]
		if op.State.leadsTo(old.State) || (op.State == old.State && !op.State.Open()) {
			return nil
		}
		if op.State != old.State && !old.State.leadsTo(op.State) {
			return fmt.Errorf("operation %s is %s, and cannot become %s", op.ID, old.State, op.State)
		}
		op.StartedAt = cmp.Or(old.StartedAt, op.StartedAt)
	}
	text, err := op.MarshalJSON()
	if err != nil {
		return err
	}
	if err := op.UnmarshalJSON(text); err != nil {
		return fmt.Errorf("operation %s: %w", op.ID, err)
	}
	s.Touch(later(op.StartedAt, op.CompletedAt))
	if !known {
		s.journal.add(journalEntry{Operation: op, text: text})
		s.journal.changed = true
		return nil
	}
	entry := &s.journal.entries[i]
	text, err = overlay(entry.text, text)
	if err != nil {
		return err
	}
	s.journal.changed = s.journal.changed || !bytes.Equal(text, entry.text)
	entry.Operation, entry.text = op, text
	return nil
}

// overlay returns the new line with the old one's unknown keys, also those in data.
func overlay(oldLine, newLine []byte) ([]byte, error) {
	old, err := parseObject(oldLine)
	if err != nil {
		return nil, err
	}
	merged, err := parseObject(newLine)
	if err != nil {
		return nil, err
	}
	for _, key := range old.keys {
		value := merged.values[key]
		if value == nil {
			value = old.values[key]
		} else if key == "data" && value[0] == '{' && old.values[key][0] == '{' {
			value, err = overlay(old.values[key], value)
			if err != nil {
				return nil, err
			}
		}
		merged.set(key, value)
	}
	return merged.bytes(), nil
}

// DropTornLine has the journal rewritten if its last line was cut short, and reports whether it was.
func (s *Spec) DropTornLine() bool {
	torn := len(s.journal.warnings) > 0
	s.journal.changed = s.journal.changed || torn
	return torn
}

// OpenOperations lists those that are pending or in progress, oldest first.
func (s *Spec) OpenOperations() []Operation {
	open := []Operation{}
	for _, entry := range s.journal.entries {
		if entry.State.Open() {
			open = append(open, entry.Operation)
		}
	}
	return open
}
