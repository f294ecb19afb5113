package forge

import (
	"time"
)

// Credentials let git reach a repository over HTTP.
type Credentials struct {
	Username string
	Password string
	// NewUntil is how long they may be turned away only because they were just made.
	NewUntil time.Time
}

// Purpose says what credentials are for, so that they can be narrowed to it.
type Purpose int

const (
	// ForRestack may push people's commits, whatever files they change.
	ForRestack Purpose = iota
	// ForAgentWork may not change CI definitions, where the forge can enforce that.
	ForAgentWork
)
