package store

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// takenJob gives a run its next job, and takes that as a runner.
func takenJob(t *testing.T, s *Store, r *run.Run, id string) Ticket {
	ctx := t.Context()
	_, err := s.AddEvents(ctx, forge.Repo{ID: 1}, Event{Key: id})
	require.NoError(t, err)
	l, err := s.TakeLease(ctx, 1)
	require.NoError(t, err)
	require.NoError(t, l.QueueJob(ctx, r, job.Job{ID: id}, nil))
	require.NoError(t, l.Release(ctx, Outcome{}))
	lease, err := s.claim(ctx, job.Claim{}, false)
	require.NoError(t, err)
	return Ticket{Job: id, Token: lease.Token}
}

func tracesAreWholeAndBounded(p *place) {
	t, s := p.T, p.open("one")
	ctx, r := t.Context(), &run.Run{ID: "run"}
	add := func(ticket Ticket, stream job.Stream, offset int, data string) error {
		return s.AddToTrace(ctx, ticket, []job.Piece{{Stream: stream, Offset: offset, Data: []byte(data)}})
	}
	read := func(ticket Ticket, stream job.Stream, offset int) string {
		var text strings.Builder
		require.NoError(t, s.CopyStream(ctx, &text, ticket.hash(), stream, offset))
		return text.String()
	}
	first := takenJob(t, s, r, "first")
	require.NoError(t, add(first, job.Log, 0, "ab"))
	require.NoError(t, add(first, job.Log, 0, "ab\x00\xff"), "a repeat that has grown")
	require.NoError(t, add(first, job.Log, 0, "a"), "a repeat that comes late")
	require.ErrorIs(t, add(first, job.Log, 5, "x"), ErrGap)
	require.ErrorIs(t, add(first, job.Log, -1, "x"), ErrGap)
	require.ErrorIs(t, add(Ticket{Job: "first", Token: "guess"}, job.Log, 4, "x"), ErrLeaseLost)
	for i := range piecesAtOnce {
		require.NoError(t, add(first, job.Log, 4+i, "."))
	}
	require.Equal(t, "b\x00\xff"+strings.Repeat(".", piecesAtOnce), read(first, job.Log, 1))
	require.NoError(t, add(first, "unknown", 0, "x"))
	require.Empty(t, read(first, "unknown", 0))
	require.NoError(t, add(first, job.Steps, 0, strings.Repeat("x", job.Steps.Limit()+9)))
	require.Len(t, read(first, job.Steps, 0), job.Steps.Limit())

	time.Sleep(2 * time.Millisecond) // traces are ordered by the millisecond
	second := takenJob(t, s, r, "second")
	require.NoError(t, add(second, job.Log, 0, "newer"))
	require.NoError(t, s.expireTraces(ctx, time.Now(), 1000))
	require.Empty(t, read(first, job.Log, 0), "the oldest makes room")
	require.NoError(t, s.Expire(ctx, time.Now().Add(2*traceRetention)))
	require.Equal(t, "newer", read(second, job.Log, 0), "its job is running")
	require.NoError(t, s.Finish(ctx, second, job.Result{}))
	require.NoError(t, s.Expire(ctx, time.Now().Add(2*traceRetention)))
	require.Empty(t, read(second, job.Log, 0))
}
