// Package document reads files that people edit, and says what is wrong with
// them: every fault at once, each with its file and line.
package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 5 << 20

// maxListed keeps the message for a wholly wrong file readable.
const maxListed = 50

// Problem is one fault in a file. Line is zero if it concerns the whole file.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// InvalidError lists the faults that keep a file from being used.
type InvalidError struct {
	Problems []Problem
}

func (e *InvalidError) Error() string {
	lines := slicesx.Map(e.Problems[:min(len(e.Problems), maxListed)], Problem.String)
	if more := len(e.Problems) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// Invalid refuses with an *InvalidError in the order of lines, or returns nil for no problems.
func Invalid(problems ...Problem) error {
	if len(problems) == 0 {
		return nil
	}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return &refusal.Error{Cause: &InvalidError{Problems: problems}}
}

// Errorf is Invalid for one problem.
func Errorf(file string, line int, format string, args ...any) error {
	return Invalid(Problem{File: file, Line: line, Message: fmt.Sprintf(format, args...)})
}

// CheckSize refuses a file of more than limit bytes, a whole number of MiB.
func CheckSize(file string, size, limit int64) error {
	if size > limit {
		return Errorf(file, 0, "the file has %d bytes, and the limit is %d MiB", size, limit>>20)
	}
	return nil
}

// UTF8 decodes a file as its byte-order mark says, and drops the mark.
func UTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Text is UTF8 for a file that CheckSize takes.
func Text(file string, data []byte, limit int64) ([]byte, error) {
	if err := CheckSize(file, int64(len(data)), limit); err != nil {
		return nil, err
	}
	return UTF8(data)
}
