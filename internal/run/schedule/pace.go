package schedule

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	shortestPause = 10 * time.Second
	longestPause  = 4 * time.Minute
	// agePerPause makes a pause that part of a run's age.
	agePerPause = 3
)

// pace is what decides when a run's progress is shown next.
type pace struct {
	began, shown time.Time
	limit        forge.RateLimit
	// quietUntil is set while only the reserve of the limit is left.
	quietUntil time.Time
}

// next lets the pauses grow with the run's age, and with the use of the second half of the rate limit.
// A run that was never shown is due at once, since its comment answers a command.
func (p pace) next() time.Time {
	if p.shown.IsZero() {
		return p.shown
	}
	pause := min(max(p.shown.Sub(p.began)/agePerPause, shortestPause), longestPause)
	if half := p.limit.Limit / 2; p.limit.Remaining < half {
		pause = time.Duration(float64(pause) * min(float64(half)/float64(p.limit.Remaining), 4))
	}
	if next := p.shown.Add(pause); next.After(p.quietUntil) {
		return next
	}
	return p.quietUntil
}

// atPace calls show if that is due, and sees to it that a pass comes when it is due again.
func (p reporter) atPace(ctx context.Context, began, shown time.Time, show func() error) error {
	next := func() time.Time {
		return pace{began, shown, p.forge.RateLimit(), p.forge.QuietUntil()}.next()
	}
	if !next().After(time.Now()) {
		if err := show(); err != nil {
			return err
		}
		shown = time.Now()
	}
	// A landing asks the forge in every pass, and has one made within minutes. That will do.
	if landings, err := p.lease.OpenLandings(ctx); err != nil || landings != nil {
		return err
	}
	*p.atWork = *p.atWork || time.Until(next()) <= shortestPause
	return p.lease.WakeBy(ctx, next().Add(time.Millisecond))
}
