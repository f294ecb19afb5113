package render

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// NothingToSteer answers a steer that finds no run.
const NothingToSteer = "No run is under way here, so there is nothing to steer. `/harness do TEXT` starts one."

// These answer a steer that is past a limit.
var (
	SteerTooLong  = "**Nothing was passed on:** a steer may have " + humanize.Comma(job.MaxSteerLength) + " characters. Shorten it, or divide it."
	TooManySteers = fmt.Sprintf("**Nothing was passed on:** a run takes %d steers. Give `/harness do TEXT`, which comes after this run.", job.MaxSteers)
)

// SteerTaken answers a steer that a run has stored.
func SteerTaken(r *run.Run) string {
	id := r.CommandID()
	if r.Pushing != nil {
		return "Passed on to run " + Code(id) + ", which has begun to push. Its comment will say whether this came in time."
	}
	return "Passed on to run " + Code(id) + ". It pushes nothing more until its agent has had this."
}

// steers lists a run's steers, with what became of each.
func steers(r *run.Run, status RunStatus) string {
	given, fate := r.Steering.Followed, "came too late; `/harness do` can ask for it"
	switch {
	case r.State == run.Active:
		given, fate = max(given, status.Progress.Steers), "waits for the agent"
	case r.Stop != nil:
		fate = "not dealt with; a retry takes it along"
	}
	var lines []string
	for i, steer := range r.Steering.Steers {
		line := "- " + Code(steer.By) + ": " + Code(steer.Text) + " · "
		if i < given {
			lines = append(lines, line+"given to the agent")
		} else {
			lines = append(lines, line+fate)
		}
	}
	if lines == nil {
		return ""
	}
	return Paragraphs("Steers:", strings.Join(lines, "\n"))
}

// stackSteers shows those of the layer that has most, and has got furthest with them.
func stackSteers(layers []*run.Run, statuses []RunStatus) string {
	best := 0
	given := func(i int) int { return max(layers[i].Steering.Followed, statuses[i].Progress.Steers) }
	for i, r := range layers {
		more := len(r.Steering.Steers) - len(layers[best].Steering.Steers)
		if more > 0 || more == 0 && given(i) > given(best) {
			best = i
		}
	}
	return steers(layers[best], statuses[best])
}
