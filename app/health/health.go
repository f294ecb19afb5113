// Package health works out whether the bot can do its job, and what its operator should do if not.
// Assess has the rules, with no I/O. A Probe and Share gather the facts that no other work leaves in the database.
// It is a part of the program, and no API.
package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/store"
)

// maxAlike bounds the warnings of one kind, and the names in one warning.
const maxAlike = 3

// Facts are all that Assess goes by.
type Facts struct {
	Now time.Time
	// Servers begins with the one that is asked. Scope, DailyTokens and Secrets are its settings.
	Servers     []summary.Server
	Scope       intake.Scope
	DailyTokens int64
	Secrets     Secrets

	Repos        []store.RepoEntry
	Runners      []store.RunnerEntry
	Demands      []store.Demand
	LastWebhooks map[forge.Kind]time.Time
	store.Tally
}

// Level is how much of its job the bot cannot do.
type Level int

// The levels, from best to worst.
const (
	Healthy Level = iota
	// Starting means that nothing is known to be wrong, and not all is known.
	Starting
	Impaired
	NoRuns
	Down
)

var headlines = map[Level]string{
	Healthy:  "The bot is healthy",
	Starting: "The bot is starting",
	Impaired: "The bot works, but not fully",
	NoRuns:   "The bot keeps chains, but can do no runs",
	Down:     "The bot cannot do its job",
}

// Headline says the level in words.
func (l Level) Headline() string { return headlines[l] }

// Warning is something for the operator to mend. It lasts only as long as its facts.
type Warning struct {
	Level Level
	Title string
	// Cause is another program's words, if there are any.
	Cause string
	// Remedy is whole sentences, in which backticks mark code.
	Remedy string
	Since  time.Time
	// Repo is the key of the repository that it is about, or 0.
	Repo int64
}

// Report is what the overview says first.
type Report struct {
	Level Level
	// Summary is a sentence for a report that has no warning.
	Summary string
	// Warnings has the worst first.
	Warnings []Warning
}

// Assess leaves out a warning that only follows from another.
func Assess(f Facts) Report {
	warnings := slices.Concat(f.forgeWarnings(), f.scopeWarnings(), f.repoWarnings(), f.eventWarnings(), f.RunWarnings())
	slices.SortStableFunc(warnings, func(a, b Warning) int { return cmp.Compare(b.Level, a.Level) })
	switch {
	case len(warnings) > 0:
		return Report{Level: warnings[0].Level, Warnings: warnings}
	case f.awaitsForge():
		return Report{Level: Starting, Summary: "It waits for the forge's first answers."}
	case f.awaitsRunner():
		return Report{Level: Starting, Summary: "It waits for a runner to report."}
	}
	return Report{Level: Healthy, Summary: f.summary()}
}

func (f Facts) summary() string {
	forges := slicesx.Map(f.Kinds(), providers.Name)
	return english.WordSeries(forges, "and") + english.PluralWord(len(forges), " answers, ", " answer, ") +
		english.Plural(len(f.served()), "repository is", "repositories are") + " served, and " +
		english.Plural(len(f.ableRunners()), "runner is", "runners are") + " online."
}

// on names the servers that something holds for, unless it does for all.
func (f Facts) on(hosts []string) string {
	if len(hosts) == len(f.Servers) {
		return ""
	}
	return ", on the " + english.PluralWord(len(hosts), "server", "") + " " + series(hosts)
}

// hostsWhere lists the servers that something holds for.
func (f Facts) hostsWhere(holds func(summary.Server) bool) (hosts []string) {
	for _, server := range f.Servers {
		if holds(server) {
			hosts = append(hosts, server.Host)
		}
	}
	return hosts
}

func series(names []string) string {
	if len(names) > maxAlike+1 {
		names = append(slices.Clone(names[:maxAlike]), english.Plural(len(names)-maxAlike, "other", ""))
	}
	return english.WordSeries(names, "and")
}

// levelIf is Impaired for what leaves the bot another way.
func levelIf(noOtherWay bool, level Level) Level {
	if noOtherWay {
		return level
	}
	return Impaired
}

func code(text string) string { return "`" + strings.ReplaceAll(text, "`", "'") + "`" }
