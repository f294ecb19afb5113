package forge

import (
	"errors"
	"fmt"
	"time"
)

// Adapters wrap these, with a message that names the cause and the remedy.
var (
	// ErrNotFound means that the thing does not exist, or is hidden from the bot.
	ErrNotFound = errors.New("not found")
	// ErrDenied means that the credentials are revoked, expired or too narrow.
	ErrDenied = errors.New("access denied")
	// ErrUninstalled is an ErrDenied where the credentials are good, and the repository is not among theirs.
	ErrUninstalled = fmt.Errorf("%w", ErrDenied)
	// ErrRejected means that the forge understood a write and will not do it.
	ErrRejected = errors.New("rejected")
)

// RateLimitError means that no request should be sent before Until.
type RateLimitError struct {
	Until time.Time
}

func (e *RateLimitError) Error() string {
	return "the forge's rate limit is used up until " + e.Until.UTC().Format(time.RFC3339)
}

// Refused reports whether the forge has said no, so that asking again is futile.
func Refused(err error) bool { return errors.Is(err, ErrRejected) || errors.Is(err, ErrDenied) }

// Permanent reports whether the forge has refused a request, or does not know what it names.
func Permanent(err error) bool { return Refused(err) || errors.Is(err, ErrNotFound) }
