package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/forge"
)

var began = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestThePaceOfProgress(t *testing.T) {
	left := func(requests int64) forge.RateLimit { return forge.RateLimit{Remaining: requests, Limit: 5000} }
	for name, c := range map[string]struct {
		age, quietFor, pause time.Duration
		limit                forge.RateLimit
	}{
		"a new run":                    {pause: 10 * time.Second},
		"half a minute":                {age: 30 * time.Second, pause: 10 * time.Second},
		"three minutes":                {age: 3 * time.Minute, pause: time.Minute},
		"a day":                        {age: 24 * time.Hour, pause: 4 * time.Minute},
		"a clock that was set back":    {age: -time.Hour, pause: 10 * time.Second},
		"half of the limit is left":    {age: 3 * time.Minute, limit: left(2500), pause: time.Minute},
		"a quarter is left":            {age: 3 * time.Minute, limit: left(1250), pause: 2 * time.Minute},
		"only the reserve is left":     {limit: left(900), quietFor: 40 * time.Minute, pause: 40 * time.Minute},
		"nothing is left, for seconds": {limit: left(0), quietFor: time.Second, pause: 40 * time.Second},
	} {
		p := pace{began: began, shown: began.Add(c.age), limit: c.limit}
		if c.quietFor != 0 {
			p.quietUntil = p.shown.Add(c.quietFor)
		}
		assert.Equal(t, c.pause, p.next().Sub(p.shown), name)
	}
	assert.Zero(t, pace{began: began, limit: left(1), quietUntil: began.Add(time.Hour)}.next(), "the first comment does not wait")
}

func TestARunsDearestHourCostsAtMost150Requests(t *testing.T) {
	// An edit is a comment, and the lookup and update of a check. If each is on a new head, the run's end closes as many checks.
	const perEdit, perClosedCheck, lastComment = 3, 2, 1
	edits := 0
	for shown := began; shown.Before(began.Add(time.Hour)); shown = (pace{began: began, shown: shown}).next() {
		edits++
	}
	assert.Equal(t, 27, edits)
	assert.LessOrEqual(t, edits*(perEdit+perClosedCheck)+perClosedCheck+lastComment, 150)
}
