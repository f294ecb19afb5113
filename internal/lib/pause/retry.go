package pause

import (
	"context"
	"time"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 2 * time.Second
)

// Retry calls try again, with growing pauses, while it fails in a way that may pass and the deadline has not. It returns the last outcome.
func Retry(ctx context.Context, deadline time.Time, mayPass func(error) bool, try func() error) error {
	for wait := firstPause; ; wait = min(2*wait, longestPause) {
		err := try()
		if err == nil || !mayPass(err) || !time.Now().Before(deadline) || !For(ctx, min(wait, time.Until(deadline))) {
			return err
		}
	}
}
