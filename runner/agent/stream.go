package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
	s := &stream{onEvent: req.OnEvent, maxTokens: req.MaxTokens, stop: stop, message: tail{limit: maxText}, steering: steering{source: req.Steering}}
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
			s.message.reset()
			s.messageOver = false
		}
		s.message.add(event.Text)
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

// A tail keeps the end of a text.
type tail struct {
	limit int
	kept  []byte
}

func (t *tail) add(text string) {
	if len(t.kept) > 2*t.limit {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-t.limit:]...)
	}
	t.kept = append(t.kept, text[max(0, len(text)-t.limit):]...)
}

func (t *tail) Write(p []byte) (int, error) {
	t.add(string(p[max(0, len(p)-t.limit):]))
	return len(p), nil
}

func (t *tail) reset() { t.kept = t.kept[:0] }

func (t *tail) String() string { return lastBytes(string(t.kept), t.limit) }

// firstBytes and lastBytes cut text to at most n bytes of valid UTF-8, in memory of its own.
func firstBytes(text string, n int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), n)], ""))
}

func lastBytes(text string, n int) string {
	return firstBytes(text[max(0, len(text)-n):], n)
}
