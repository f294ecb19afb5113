package health

import (
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
)

// firstClaimGrace is how long a server's own runner may take to make its first claim.
const firstClaimGrace = 10 * time.Second

// Shortcoming is what keeps a runner from doing any job.
type Shortcoming struct {
	// What follows "has".
	What string
	job.Lack
}

// ShortcomingOf returns nil for a runner that can do a job.
func ShortcomingOf(runner store.RunnerEntry) *Shortcoming {
	capabilities := runner.Capabilities
	switch {
	case capabilities.NoSandbox != nil:
		return &Shortcoming{"no sandbox", *capabilities.NoSandbox}
	case runner.ShortOfDisk:
		return &Shortcoming{tooLittleDisk, job.Lack{Fix: makeRoom}}
	case capabilities.Suffice():
		return nil
	}
	for _, agent := range capabilities.Agents {
		if agent.NoKey != nil {
			return &Shortcoming{"no key for " + agent.Name, job.Lack{Fix: agent.NoKey.Fix + "; then restart `harness`"}}
		}
	}
	return &Shortcoming{"no agent", *capabilities.Agents[0].NoProgram}
}

// IsPresent reports whether a runner is online. A built-in one is not once no server has any.
func (f Facts) IsPresent(runner store.RunnerEntry) bool {
	return runner.PresentAt(f.Now) && (!runner.BuiltIn || slices.ContainsFunc(f.Servers, func(s summary.Server) bool { return s.BuiltIn }))
}

// PresentRunners lists the runners that are online.
func (f Facts) PresentRunners() []store.RunnerEntry { return slicesx.Filter(f.Runners, f.IsPresent) }

func (f Facts) ableRunners() []store.RunnerEntry {
	return slicesx.Filter(f.PresentRunners(), func(r store.RunnerEntry) bool { return ShortcomingOf(r) == nil })
}

func (f Facts) awaitsRunner() bool {
	return len(f.PresentRunners()) == 0 &&
		slices.ContainsFunc(f.Servers, func(s summary.Server) bool { return s.BuiltIn && f.Now.Sub(s.StartedAt) < firstClaimGrace })
}

// RunWarnings are about what keeps runs from starting, however the forges do.
func (f Facts) RunWarnings() []Warning {
	return slices.Concat(f.diskWarnings(), f.runnerWarnings(), f.labelWarnings(), f.tokenWarnings())
}

func (f Facts) runnerWarnings() (warnings []Warning) {
	if len(f.links()) == 0 {
		return nil // no runner can join yet
	}
	level := levelIf(len(f.ableRunners()) == 0, NoRuns)
	warnings = slices.Concat(f.sandboxWarnings(level), f.shortcomings(level))
	switch {
	case f.hostsWhere(func(s summary.Server) bool { return s.BuiltIn || s.AdmitsRunners || s.NoSandbox != nil }) == nil:
		return []Warning{{Level: NoRuns, Title: "No runner can join, so runs are refused",
			Remedy: "Set HARNESS_RUNNER_SLOTS for the built-in runner, or HARNESS_RUNNER_TOKEN to let others join, and restart the server."}}
	case len(f.PresentRunners()) == 0 && len(warnings) == 0 && !f.awaitsRunner():
		return []Warning{{Level: NoRuns, Title: "No runner is online",
			Remedy: "Start `harness runner` on a host that has an agent, with this server's address and its HARNESS_RUNNER_TOKEN. If one is running, its log says why it cannot join. Runs wait until then."}}
	}
	return warnings
}

// sandboxWarnings are for built-in runners, which stay off without a sandbox.
func (f Facts) sandboxWarnings(level Level) []Warning {
	isOff := func(s summary.Server) bool { return s.NoSandbox != nil }
	first := slices.IndexFunc(f.Servers, isOff)
	if first < 0 {
		return nil
	}
	lack := f.Servers[first].NoSandbox
	return []Warning{{Level: level, Title: "The built-in runner has no sandbox" + f.on(f.hostsWhere(isOff)), Cause: lack.Cause,
		Remedy: "To fix it, " + lack.Fix + ". Then restart the server."}}
}

// shortcomings has one warning for the runners that lack the same.
func (f Facts) shortcomings(level Level) (warnings []Warning) {
	noneOnline := len(f.PresentRunners()) == 0
	lacking := slicesx.Filter(f.Runners, func(runner store.RunnerEntry) bool {
		lack := ShortcomingOf(runner)
		if lack == nil || lack.What == tooLittleDisk && f.diskWarnings() != nil { // a server that is short says so of each runner
			return false
		}
		return f.IsPresent(runner) || noneOnline && runner.Capabilities.NoSandbox != nil // it exits for want of one
	})
	groups := slicesx.Group(lacking, func(runner store.RunnerEntry) Shortcoming { return *ShortcomingOf(runner) })
	for _, runners := range groups[:min(len(groups), maxAlike)] {
		lack := ShortcomingOf(runners[0])
		warnings = append(warnings, Warning{Level: level, Title: f.subject(runners) + " " + lack.What,
			Cause: f.Secrets.Cause(lack.Cause), Remedy: "On its host, " + f.Secrets.Cause(lack.Fix) + "."})
	}
	return warnings
}

// subject names runners, up to the verb "have".
func (f Facts) subject(runners []store.RunnerEntry) string {
	if len(runners) == 1 && runners[0].BuiltIn && len(f.Servers) == 1 {
		return "The built-in runner has"
	}
	hosts := slicesx.Map(runners, store.RunnerEntry.Host)
	return "The " + english.PluralWord(len(hosts), "runner", "") + " on " + series(hosts) + english.PluralWord(len(hosts), " has", " have")
}

// labelWarnings leaves it to runnerWarnings where no runner is online at all.
func (f Facts) labelWarnings() (warnings []Warning) {
	present := f.PresentRunners()
	unmet := slicesx.Filter(f.Demands, func(demand store.Demand) bool {
		return len(present) > 0 && !slices.ContainsFunc(present, func(r store.RunnerEntry) bool { return r.Offers(demand.Labels) })
	})
	for _, demand := range unmet[:min(len(unmet), maxAlike)] {
		warnings = append(warnings, Warning{Level: Impaired, Since: demand.Since,
			Title: english.Plural(demand.Jobs, "job waits", "jobs wait") + " for a runner with the " +
				english.PluralWord(len(demand.Labels), "label", "") + " " + english.WordSeries(demand.Labels, "and"),
			Remedy: "Start one with " + code("HARNESS_LABELS="+strings.Join(demand.Labels, ",")) + ". Or change `run.labels` in the repository's `.agent-harness.yml`, cancel the run and ask again."})
	}
	return warnings
}
