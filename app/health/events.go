package health

import (
	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/store"
)

// eventWarnings has one warning for all the repositories whose webhooks lack the same events.
func (f Facts) eventWarnings() (warnings []Warning) {
	lacking := slicesx.Filter(f.Repos, func(repo store.RepoEntry) bool { return repo.Cursor.Gap.SwitchOn != "" && f.Serves(repo) })
	for _, repos := range slicesx.Group(lacking, func(repo store.RepoEntry) forge.EventGap { return repo.Cursor.Gap }) {
		gap := repos[0].Cursor.Gap
		subject := repos[0].Name
		if len(repos) > 1 {
			subject += " and " + english.Plural(len(repos)-1, "other", "")
		}
		warning := Warning{Level: Impaired, Title: "The webhook for " + subject + " lacks events",
			Remedy: "On " + providers.Name(repos[0].Forge) + ", " + gap.SwitchOn + ". Until then, only polling finds what they would tell."}
		if gap.Unsure {
			warning.Title = "No webhook told of the last issue that was handed over in " + subject
		}
		warnings = append(warnings, warning)
	}
	return warnings
}
