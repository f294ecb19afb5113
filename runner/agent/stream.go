package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// maxText bounds each text that is kept or passed on whole.
const maxText = 64 << 10

// A stream sends a run's events, holds the run to its token limit, and adds up its Result.
type stream struct {
	onEvent     func(Event)
	maxTokens   int64
	stop        context.CancelCauseFunc
	hasDeadline bool

	message     tail
	messageOver bool
	usage       Usage
	outage      outage
	steering    steering
}

// streamed frames work with the events that each run has.
func streamed(ctx context.Context, req Request, start Start, work func(context.Context, *stream) error) (Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &stream{onEvent: req.OnEvent, maxTokens: req.MaxTokens, stop: stop, message: newTail(maxText), steering: steering{source: req.Steering}}
	_, s.hasDeadline = ctx.Deadline()

	s.send(start)
	var err error
	if ctx.Err() == nil {
		err = work(ctx, s)
	}
	// Stopping the agent makes it fail in other ways, which are not the reason.
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && s.outage.reason != "" {
		err = fmt.Errorf("%w (%w)", s.outage.err(), err)
	}

	result := Result{Text: s.message.String(), Usage: s.usage}
	if err != nil {
		s.send(Error{Err: err})
	} else {
		s.send(result)
	}
	s.send(End{})
	if err == nil && s.onEvent == nil && req.OnEvent != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

func (s *stream) send(event Event) {
	switch event := event.(type) {
	case Text:
		if s.messageOver {
			s.message.Reset()
			s.messageOver = false
		}
		s.message.Add(event.Text)
	case ToolCall:
		s.messageOver = true
	case Usage:
		s.usage = event
		if s.maxTokens > 0 && event.Weighted() > s.maxTokens {
			s.stop(fmt.Errorf("%w: %d used of %d", ErrTokenLimit, event.Weighted(), s.maxTokens))
		}
	}
	if s.onEvent == nil {
		return
	}
	defer func() {
		if value := recover(); value != nil {
			s.onEvent = nil
			s.stop(fmt.Errorf("the event handler panicked: %v", value))
		}
	}()
	s.onEvent(event)
}

// A tail keeps the end of a text, which may begin within a line.
type tail struct{ excerpt.Tail }

func newTail(limit int) tail { return tail{excerpt.Tail{Limit: limit}} }

func (t *tail) String() string { return strings.ToValidUTF8(string(t.Bytes()), "") }

// firstBytes and lastBytes cut text to at most n bytes of valid UTF-8, in memory of its own.
func firstBytes(text string, n int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), n)], ""))
}

func lastBytes(text string, n int) string {
	return firstBytes(text[max(0, len(text)-n):], n)
}
