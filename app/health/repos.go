package health

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/store"
)

// Fault is something that keeps the bot from a whole repository.
type Fault struct{ What, Cause string }

// Serves reports whether a repository that the bot has heard of is still in the settings.
func (f Facts) Serves(repo store.RepoEntry) bool {
	inScope := slices.Contains(f.Scope, repo.Name) || f.Scope.Serves(repo.Name) // a long list of names is slow to match as globs
	return inScope && slices.ContainsFunc(f.Servers, func(server summary.Server) bool {
		return slices.ContainsFunc(server.Forges, func(account summary.Forge) bool { return account.Kind == repo.Forge })
	})
}

func (f Facts) served() []store.RepoEntry { return slicesx.Filter(f.Repos, f.Serves) }

// Faults lists a repository's faults. One that is not served is not polled, so its last sweep is no news.
func (f Facts) Faults(repo store.RepoEntry) (faults []Fault) {
	if repo.Cursor.Fault != "" && f.Serves(repo) {
		what := "It cannot be polled"
		if !repo.Cursor.MissingSince.IsZero() {
			what = "It is missing, and will be forgotten after " + repo.Cursor.ForgetAt().UTC().Format("2 Jan 2006") + " unless it returns"
		}
		faults = append(faults, Fault{what, f.Secrets.Cause(repo.Cursor.Fault)})
	}
	if repo.LastError != "" {
		faults = append(faults, Fault{"Its work is delayed after " + english.Plural(repo.Failures, "failed attempt", ""), f.Secrets.Cause(repo.LastError)})
	}
	return faults
}

func (f Facts) repoWarnings() (warnings []Warning) {
	isFailing := func(repo store.RepoEntry) bool { return f.Faults(repo) != nil }
	failing := slicesx.Filter(f.Repos, func(repo store.RepoEntry) bool { return isFailing(repo) && !f.IsDown(repo.Forge) })
	if len(failing) == 0 {
		return nil
	}
	level := levelIf(!slices.ContainsFunc(f.served(), func(repo store.RepoEntry) bool { return repo.Cursor.Fault == "" }), Down)
	for _, repo := range failing[:min(len(failing), maxAlike)] {
		fault := f.Faults(repo)[0]
		remedy := "The bot keeps trying. " + code("harness doctor --repos "+repo.Name) + " checks its access."
		if !f.Serves(repo) {
			remedy = "Put it back in HARNESS_REPOS, with its forge's settings, and restart the server."
		}
		warnings = append(warnings, Warning{Level: level, Title: repo.Name + ": " + fault.What, Cause: fault.Cause, Remedy: remedy, Repo: repo.Key})
	}
	if more := len(failing) - maxAlike; more > 0 {
		warnings = append(warnings, Warning{Level: level, Title: english.Plural(more, "more repository fails", "more repositories fail"),
			Remedy: "They lead the list of repositories, and the page of each gives its cause."})
	}
	return warnings
}

// scopeWarnings waits until each forge answers and has been searched, since before that no repository can be known.
func (f Facts) scopeWarnings() []Warning {
	links := f.links()
	if len(links) == 0 || slices.ContainsFunc(links, func(l link) bool { return l.Answer != summary.Answers || !l.Searched }) {
		return nil
	}
	served := f.served()
	warning := Warning{Level: levelIf(len(served) == 0, Down)}
	if i := slices.IndexFunc(links, func(l link) bool { return l.SearchFault != "" }); i >= 0 {
		warning.Cause = links[i].SearchFault
	}
	const giveAccess = "give the bot write access: install the App there, or invite its account. An App with webhooks hears of a repository at its next event."
	switch unmatched := unmatchedIn(f.Scope, served); {
	case len(unmatched) > 0:
		warning.Title = "No repository matches " + series(unmatched)
		warning.Remedy = "Correct HARNESS_REPOS and restart the server, or " + giveAccess
	case warning.Cause != "" && f.repoWarnings() == nil: // it also fails for a repository that has gone missing
		warning.Title, warning.Remedy = "The search for repositories fails", "The bot keeps trying. `harness doctor` checks its access."
	case len(served) == 0:
		warning.Title, warning.Remedy = "The bot knows no repository", "Choose one, and "+giveAccess
	default:
		return nil
	}
	return []Warning{warning}
}

func unmatchedIn(scope intake.Scope, repos []store.RepoEntry) []string {
	names := make(map[string]bool, len(repos))
	for _, repo := range repos {
		names[strings.ToLower(repo.Name)] = true
	}
	return slicesx.Filter(scope, func(glob string) bool {
		return !names[strings.ToLower(glob)] && !slices.ContainsFunc(repos, func(repo store.RepoEntry) bool { return intake.Scope{glob}.Serves(repo.Name) })
	})
}
