// Package refusal marks the errors that are an answer to a person, and that trying again would not change.
package refusal

import (
	"errors"
	"fmt"
)

// Error is a refusal.
type Error struct {
	// Cause may hold anyone's text, so a comment must quote it.
	Cause error
	// Comment and Terminal are the finished wordings in Markdown, if it has any. Others' text in them is inert already.
	Comment, Terminal string
}

func (e *Error) Error() string { return e.Cause.Error() }

func (e *Error) Unwrap() error { return e.Cause }

// New refuses with one finished wording, which a terminal can show as well or never gets.
func New(reply string) error { return Worded(reply, reply) }

// Worded refuses with a wording for each.
func Worded(comment, terminal string) error {
	return &Error{Cause: errors.New(comment), Comment: comment, Terminal: terminal}
}

// Errorf refuses with a cause in plain text. One that is shown alone must be whole sentences.
func Errorf(format string, args ...any) error { return &Error{Cause: fmt.Errorf(format, args...)} }

// From returns the refusal within err, if there is one.
func From(err error) (*Error, bool) { return errors.AsType[*Error](err) }

// Is reports whether there is one.
func Is(err error) bool {
	_, refused := From(err)
	return refused
}
