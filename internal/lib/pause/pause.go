// Package pause sleeps without outlasting a context.
package pause

import (
	"context"
	"sync"
	"time"
)

// For reports whether d passed before ctx ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 2 * time.Second
)

// Retry calls try again, with growing pauses, while it fails in a way that may pass and the deadline has not.
// It returns the last outcome, or why ctx ended during a pause.
func Retry(ctx context.Context, deadline time.Time, mayPass func(error) bool, try func() error) error {
	for wait := firstPause; ; wait = min(2*wait, longestPause) {
		err := try()
		if err == nil || !mayPass(err) || !time.Now().Before(deadline) {
			return err
		}
		if !For(ctx, min(wait, time.Until(deadline))) {
			return context.Cause(ctx)
		}
	}
}

// Repeat calls do after each pause of d, in the background, until ctx ends or stop is called. stop waits for it.
func Repeat(ctx context.Context, d time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var loop sync.WaitGroup
	loop.Go(func() {
		for For(ctx, d) {
			do(ctx)
		}
	})
	return func() {
		cancel()
		loop.Wait()
	}
}
