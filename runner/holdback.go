package runner

import (
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
)

// A holdback keeps what an agent says and does out of the comment, the log and the page until its
// files have been looked at. Where git encrypts some paths, any word of it may be the text of one.
type holdback struct {
	events    []agent.Event
	room      int
	recording *stream
}

func newHoldback() *holdback {
	return &holdback{room: maxTranscriptBytes, recording: &stream{name: job.Recording}}
}

// show passes on what an agent says and does, now or at release.
func (e *execution) show(event agent.Event) {
	if e.held == nil {
		e.follow(event)
		return
	}
	const perEvent = 100
	size := perEvent
	switch event := event.(type) {
	case agent.Text:
		size += len(event.Text)
	case agent.ToolCall:
		size += len(event.Title)
	case agent.ToolResult:
		size += len(event.Output)
	case agent.End:
	default:
		return
	}
	if size <= e.held.room {
		e.held.events, e.held.room = append(e.held.events, event), e.held.room-size
	}
}

func (e *execution) release() {
	held := e.held
	if held == nil {
		return
	}
	e.held = newHoldback()
	for _, event := range held.events {
		e.follow(event)
	}
	if e.trace != nil && len(held.recording.unsent) <= e.trace.recording.room() {
		_, _ = e.trace.recording.Write(held.recording.unsent)
	}
}
