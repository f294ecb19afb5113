package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
)

const (
	// maxPieceBytes lets a piece of each stream fit in one message.
	maxPieceBytes = 200 << 10
	maxStepText   = 2 << 10
	// traceWait is how long a result waits for the rest of its trace.
	traceWait = 30 * time.Second
)

// A trace shows the server what a job does, for the run's page. It never holds
// the job up, and never fails it. The job of a nil trace is shown to nobody.
type trace struct {
	steps, log, recording stream
	// message is what the agent has said since its last tool call.
	message       excerpt.Tail
	messageWriter *redactor
}

func newTrace() *trace {
	return &trace{steps: stream{name: job.Steps}, log: stream{name: job.Log}, recording: stream{name: job.Recording}}
}

// A stream holds what the server does not have yet.
type stream struct {
	name job.Stream

	mu     sync.Mutex
	sent   int
	unsent []byte
}

// Write drops what the server would not keep.
func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent = append(s.unsent, p[:min(len(p), s.name.Limit()-s.sent-len(s.unsent))]...)
	return len(p), nil
}

func (s *stream) bytesLeft() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.name.Limit() - s.sent - len(s.unsent)
}

func (s *stream) next() job.Piece {
	s.mu.Lock()
	defer s.mu.Unlock()
	return job.Piece{Stream: s.name, Offset: s.sent, Data: bytes.Clone(s.unsent[:min(len(s.unsent), maxPieceBytes)])}
}

func (s *stream) arrived(piece job.Piece) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent, s.unsent = s.sent+len(piece.Data), s.unsent[len(piece.Data):]
}

// send posts all that is waiting.
func (t *trace) send(ctx context.Context, c *client, lease *job.Lease) error {
	for {
		var pieces []job.Piece
		var sources []*stream
		for _, s := range []*stream{&t.steps, &t.log, &t.recording} {
			if piece := s.next(); len(piece.Data) > 0 {
				pieces, sources = append(pieces, piece), append(sources, s)
			}
		}
		if pieces == nil {
			return nil
		}
		if err := post(ctx, c, requestTime, job.Path(lease.Job.ID)+job.TraceRoute, lease.Token, pieces, (*struct{})(nil)); err != nil {
			return err
		}
		for i, s := range sources {
			s.arrived(pieces[i])
		}
	}
}

// keepSending returns the function that sends the rest, and stops.
func (t *trace) keepSending(ctx context.Context, c *client, lease *job.Lease) (finish func() error) {
	stop := pause.Repeat(ctx, job.HeartbeatEvery, func(ctx context.Context) {
		_ = t.send(ctx, c, lease) // what did not arrive goes with the next
	})
	return func() error {
		stop()
		last, cancel := context.WithTimeout(ctx, traceWait)
		defer cancel()
		return retry(last, traceWait, func() error { return t.send(last, c, lease) })
	}
}

// add saves the last of the room for what matters most: tools lose their output first, and then their calls.
func (t *trace) add(step job.Step) {
	if t == nil {
		return
	}
	t.endMessage()
	room, limit := t.steps.bytesLeft(), job.Steps.Limit()
	byAgent := step.Kind == job.AgentSaid || step.Kind == job.ToolCalled || step.Kind == job.ToolEnded
	if step.Kind == job.ToolEnded && room < limit/2 {
		step.Text = ""
	}
	step.At = time.Now().UTC()
	line, err := json.Marshal(step)
	if err == nil && len(line) < room && (!byAgent || room > limit/4) {
		_, _ = t.steps.Write(append(line, '\n'))
	}
}

func (t *trace) endMessage() {
	if t.messageWriter == nil {
		return
	}
	t.messageWriter.flush()
	t.messageWriter = nil
	if text := strings.TrimSpace(printable(t.message.String())); text != "" {
		t.add(job.Step{Kind: job.AgentSaid, Text: text})
	}
}

// traceEvent turns what the agent says and does into steps.
func (e *execution) traceEvent(event agent.Event) {
	t := e.trace
	if t == nil {
		return
	}
	switch event := event.(type) {
	case agent.Text:
		if t.messageWriter == nil {
			t.message = excerpt.Tail{Limit: maxStepText}
			t.messageWriter = e.secrets.writer(&t.message)
		}
		_, _ = t.messageWriter.Write([]byte(event.Text))
	case agent.ToolCall:
		t.add(job.Step{Kind: job.ToolCalled, Call: e.sanitize(event.ID, maxActivity), Title: e.sanitize(event.Title, maxActivity), Tool: e.sanitize(event.Kind, maxActivity)})
	case agent.ToolResult:
		t.add(job.Step{Kind: job.ToolEnded, Call: e.sanitize(event.ID, maxActivity), Failed: event.Failed,
			Text: lastLines(e.secrets.remove(event.Output), maxStepText)})
	case agent.End:
		t.endMessage()
	}
}
