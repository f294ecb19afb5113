// Package refusal marks the errors that are an answer to a person, and that trying again would not change.
package refusal

import "errors"

// Error is a finished reply, in Markdown.
type Error struct{ Reply string }

func (e *Error) Error() string { return e.Reply }

// New returns a refusal. Any text of users in reply must be escaped already.
func New(reply string) error { return &Error{reply} }

// From returns the reply within err, if there is one.
func From(err error) (reply string, ok bool) {
	refused, ok := errors.AsType[*Error](err)
	if !ok {
		return "", false
	}
	return refused.Reply, true
}
