package runner

import (
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
)

// A heldOutput keeps what an agent says and does out of the comment, the log and the page until its
// files have been looked at. Where git encrypts some paths, any word of it may be the text of one.
type heldOutput struct {
	events    []agent.Event
	bytesLeft int
	recording *stream
}

func newHeldOutput() *heldOutput {
	return &heldOutput{bytesLeft: maxTranscriptBytes, recording: &stream{name: job.Recording}}
}

// showEvent passes on what an agent says and does, now or at release.
func (e *execution) showEvent(event agent.Event) {
	if e.held == nil {
		e.logEvent(event)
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
	if size <= e.held.bytesLeft {
		e.held.events, e.held.bytesLeft = append(e.held.events, event), e.held.bytesLeft-size
	}
}

func (e *execution) releaseOutput() {
	held := e.held
	if held == nil {
		return
	}
	e.held = newHeldOutput()
	for _, event := range held.events {
		e.logEvent(event)
	}
	if e.trace != nil && len(held.recording.unsent) <= e.trace.recording.bytesLeft() {
		_, _ = e.trace.recording.Write(held.recording.unsent)
	}
}
