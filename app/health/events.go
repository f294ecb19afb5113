package health

import (
	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/store"
)

// eventWarnings has one for all the repositories whose webhooks lack the same events.
func (f Facts) eventWarnings() (warnings []Warning) {
	var gaps []forge.EventGap
	lacking := map[forge.EventGap][]store.RepoEntry{}
	for _, repo := range f.Repos {
		gap := repo.Cursor.Gap
		if gap.SwitchOn == "" || !f.Serves(repo) {
			continue
		}
		if lacking[gap] == nil {
			gaps = append(gaps, gap)
		}
		lacking[gap] = append(lacking[gap], repo)
	}
	for _, gap := range gaps {
		repos := lacking[gap]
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
