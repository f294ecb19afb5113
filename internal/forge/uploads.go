package forge

import (
	"context"
	"errors"
)

// A Download fails with one of these, or with what went wrong on the way.
var (
	ErrNoUpload = errors.New("it is not one of this repository's uploads")
	ErrTooLarge = errors.New("it is too large")
)

// Download fetches a file of at most limit bytes that was uploaded to the forge, by the address
// that a text has for it. No address leads it to another host, and no credential goes to one.
type Download func(ctx context.Context, address string, limit int) ([]byte, error)
