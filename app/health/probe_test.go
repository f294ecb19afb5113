package health

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
)

type moodyForge struct {
	hangs, inReserve atomic.Bool
	pings            atomic.Int64
}

func (f *moodyForge) Ping(ctx context.Context) error {
	f.pings.Add(1)
	if f.hangs.Load() {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (f *moodyForge) RateLimit() forge.RateLimit {
	if f.inReserve.Load() {
		return forge.RateLimit{Remaining: 10, Limit: 5000}
	}
	return forge.RateLimit{}
}

func TestAProbeSeesAHangSoonAndCostsLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var account moodyForge
		var recoveries atomic.Int64
		account.hangs.Store(true)
		probe := NewProbe(&account, summary.Forge{}, nil)
		go probe.Watch(t.Context(), 30*time.Second, func() { recoveries.Add(1) })
		after := func(d time.Duration) (pings int64) {
			before := account.pings.Load()
			time.Sleep(d)
			synctest.Wait()
			return account.pings.Load() - before
		}

		after(5 * time.Second)
		require.Equal(t, summary.Hangs, probe.State().Answer)
		account.hangs.Store(false)
		after(3 * time.Second)
		require.Equal(t, summary.Answers, probe.State().Answer)
		require.Empty(t, probe.State().Fault)
		require.EqualValues(t, 120, after(time.Hour))
		require.EqualValues(t, 1, recoveries.Load())

		probe.NoteViewer()
		require.Zero(t, after(0), "a page makes no request")
		require.EqualValues(t, 1, after(5*time.Second))
		require.Zero(t, after(25*time.Second))

		account.inReserve.Store(true)
		probe.NoteViewer()
		require.Zero(t, after(time.Hour))
		for range 100 {
			probe.AskSoon()
		}
		require.EqualValues(t, 1, after(time.Second), "failed work is reason enough, once")
	})
}
