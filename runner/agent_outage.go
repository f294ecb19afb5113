package runner

import (
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/runner/agent"
)

// An outageReport tells the run's comment, log and page that an agent waits for its model.
type outageReport struct {
	execution *execution
	since     time.Time // zero while the model answers
}

func (o *outageReport) follow(event agent.Event) {
	e := o.execution
	switch event := event.(type) {
	case agent.Waiting:
		// The delay stays out of the activity, since each change to that edits the comment.
		activity := "Waiting for the model: " + event.Reason
		if o.since.IsZero() {
			o.since = time.Now()
			e.announce(activity)
		} else {
			e.setActivity(activity)
		}
		if event.Delay > 0 {
			e.transcript.add(fmt.Sprintf("The next try is in %s.\n", event.Delay.Round(100*time.Millisecond)))
		}
	case agent.Resumed:
		e.announce(fmt.Sprintf("Going on, after waiting %s for the model", time.Since(o.since).Round(time.Second)))
		o.since = time.Time{}
	}
}

// modelOutages takes the failed requests that the proxy sees to the agent's run.
type modelOutages chan agent.Waiting

// report drops a failure while no agent is at work.
func (o modelOutages) report(reason string, retryAfter time.Duration) {
	select {
	case o <- agent.Waiting{Reason: reason, Delay: retryAfter}:
	default:
	}
}
