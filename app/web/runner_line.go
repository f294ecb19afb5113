package web

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/internal/store"
)

const listedRunners = 20

// runnerLine is what the overview's list says of a runner.
type runnerLine struct {
	store.RunnerEntry
	Title, State string
	Tone         tone
	// Notes are what its other agents lack, if one is ready.
	Notes []string
}

// runnerLines has an order that holds from one refresh to the next.
func runnerLines(facts health.Facts) (lines []runnerLine) {
	for _, runner := range facts.Runners {
		line := runnerLine{RunnerEntry: runner, Title: runner.Host()}
		if runner.BuiltIn && len(facts.Servers) > 1 {
			line.Title = "Built-in runner on " + line.Title
		} else if runner.BuiltIn {
			line.Title = "Built-in runner"
		}
		line.describe(facts.IsPresent(runner))
		lines = append(lines, line)
	}
	order := []tone{bad, busy, good, dropped}
	slices.SortFunc(lines, func(a, b runnerLine) int {
		return cmp.Or(slices.Index(order, a.Tone)-slices.Index(order, b.Tone), cmp.Compare(a.Title, b.Title), cmp.Compare(a.Name, b.Name))
	})
	return lines
}

func (r *runnerLine) describe(present bool) {
	switch lack := health.ShortcomingOf(r.RunnerEntry); {
	case !present && lack != nil:
		r.Tone, r.State = dropped, "Offline, and had "+lack.What
	case !present:
		r.Tone, r.State = dropped, "Offline"
	case r.Jobs > 0:
		r.Tone, r.State = busy, "Working on "+english.Plural(r.Jobs, "job", "")
	case lack != nil:
		r.Tone, r.State = bad, "Has "+lack.What
	default:
		r.describeReady()
	}
}

func (r *runnerLine) describeReady() {
	var ready, keyless, missing []string
	for _, agent := range r.Capabilities.Agents {
		switch {
		case agent.NoProgram != nil:
			missing = append(missing, agent.Name)
		case agent.NoKey != nil:
			keyless = append(keyless, agent.Name)
		default:
			ready = append(ready, agent.Name)
		}
	}
	r.Tone, r.State = good, "Ready"
	if ready != nil {
		r.State += " for " + english.WordSeries(ready, "and")
	}
	if missing != nil {
		r.Notes = append(r.Notes, "Cannot start "+english.WordSeries(missing, "or")+"; `harness doctor` says why")
	}
	if keyless != nil {
		r.Notes = append(r.Notes, "Has no key for "+english.WordSeries(keyless, "or"))
	}
}
