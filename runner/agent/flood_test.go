package agent_test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/runner/agent"
)

// floods are agents that print size bytes in ways that must not fail a run.
func floods(t testing.TB, size int64) map[string]agent.Program {
	start, end, _ := strings.Cut(update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"|"}}`), "|")
	chunks := func(count, each int64) agent.Program {
		program := exchange(handshake)
		program.Command[2] += fmt.Sprintf(`for i in $(seq %d); do printf '%%s' '%s'; head -c %d /dev/zero | tr '\0' x; echo '%s'; done; echo '%s'`,
			count, start, each, end, endTurn)
		return program
	}
	return map[string]agent.Program{
		"small-chunks": doing(t, scripted.FloodText(size)),
		"large-chunks": chunks(size>>22, 4<<20-1<<10),
		"one-chunk":    chunks(1, size),
		"stderr":       doing(t, scripted.FloodStderr(size)),
		"aider":        {Name: "aider", Command: []string{"/bin/sh", "-c", fmt.Sprintf("yes %s | head -c %d", strings.Repeat("x", 4<<10), size)}},
	}
}

func TestFloodIsNotKept(t *testing.T) {
	const size = 16 << 20
	for name, program := range floods(t, size) {
		t.Run(name, func(t *testing.T) {
			live := func() int64 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				return int64(stats.HeapAlloc)
			}
			before, during := live(), int64(0)

			_, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir(), OnEvent: func(event agent.Event) {
				if _, ok := event.(agent.Result); ok {
					during = live()
				}
			}})

			require.NoError(t, err)
			assert.Less(t, during-before, int64(size/8))
		})
	}
}

// BenchmarkFlood reports the most memory that the Go runtime holds while an agent prints 1 GiB.
func BenchmarkFlood(b *testing.B) {
	const size = 1 << 30
	for name, program := range floods(b, size) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			stop := watchMemory()
			for b.Loop() {
				_, err := program.Run(b.Context(), agent.Request{Dir: b.TempDir(), OnEvent: func(agent.Event) {}})
				require.NoError(b, err)
			}
			b.ReportMetric(float64(stop())/1e6, "peak-MB")
		})
	}
}

func watchMemory() (stop func() (peak uint64)) {
	debug.FreeOSMemory()
	result := make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for peak := uint64(0); ; {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case result <- peak:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	return func() uint64 { return <-result }
}

// BenchmarkCancel measures from a cancellation to Run's return, for an agent that ignores SIGTERM.
func BenchmarkCancel(b *testing.B) {
	program := exchange(handshake, update(`{"sessionUpdate":"agent_message_chunk","content":{"text":"ready"}}`))
	program.Command[2] = `trap "" TERM; ` + program.Command[2] + "sleep 600"
	for b.Loop() {
		b.StopTimer()
		ctx, cancel := context.WithCancel(b.Context())
		_, err := program.Run(ctx, agent.Request{Dir: b.TempDir(), OnEvent: func(event agent.Event) {
			if _, ok := event.(agent.Text); ok {
				b.StartTimer()
				cancel()
			}
		}})
		cancel()
		require.ErrorIs(b, err, context.Canceled)
	}
}
