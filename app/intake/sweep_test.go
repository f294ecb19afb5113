package intake

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
)

func TestTheWaitBetweenSweeps(t *testing.T) {
	for _, c := range []struct {
		onlySource  bool
		idle, peers int
		want        time.Duration
	}{
		{false, 0, 1, 30 * time.Second},
		{false, 1000, 1, 450 * time.Second},
		{false, 0, 1000, 16000 * time.Second}, // four requests each: 900 an hour
		{true, 0, 50, 30 * time.Second},
		{true, 1000, 200, 2 * time.Minute},
		{true, 1000, 1000, 500 * time.Second},
	} {
		s := Sweeper{Interval: 30 * time.Second, OnlySource: c.onlySource}
		require.Equal(t, c.want, s.wait(c.idle, c.peers, forge.RateLimit{Limit: 5000}), "%+v", c)
	}
}

func TestSweepsKeepToTheirShareWhereEachRequestCounts(t *testing.T) {
	s := Sweeper{Interval: 30 * time.Second, OnlySource: true}
	for perMinute, want := range map[int64]time.Duration{2000: 2 * time.Minute, 120: 1500 * time.Second, 20: 150 * time.Minute} {
		require.Equal(t, want, s.wait(1000, 200, forge.RateLimit{PollsPerMinute: perMinute}), perMinute)
	}
}
