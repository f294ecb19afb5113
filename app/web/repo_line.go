package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/store"
)

const listedRepos = 30

// repoLine is what the overview's list says of a repository.
type repoLine struct {
	store.RepoEntry
	Href string
	Tone tone
	// Note says why it is not good.
	Note string
}

// trouble is a restack that waits for a person.
type trouble struct {
	summary.Trouble
	Repo repoLine
}

func (x *exchange) repoLink(key int64) string { return fmt.Sprint(x.root(), "repos/", key) }

func (x *exchange) repoLine(facts health.Facts, repo store.RepoEntry) repoLine {
	line := repoLine{RepoEntry: repo, Href: x.repoLink(repo.Key), Tone: good}
	switch faults := facts.Faults(repo); {
	case faults != nil:
		line.Tone, line.Note = bad, faults[0].What
	case !facts.Serves(repo):
		line.Tone, line.Note = dropped, "It is no longer in the settings"
	case facts.IsDown(repo.Forge):
		line.Tone, line.Note = warning, "It waits for its forge"
	case repo.Summary.Troubles != nil:
		line.Tone, line.Note = warning, "A restack needs a person"
	}
	return line
}

var urgency = []tone{bad, warning, good, dropped}

// repoLines lists the repositories in trouble first, and then those with the most going on.
func (x *exchange) repoLines(facts health.Facts) (lines []repoLine) {
	for _, repo := range facts.Repos {
		lines = append(lines, x.repoLine(facts, repo))
	}
	slices.SortStableFunc(lines, func(a, b repoLine) int {
		return cmp.Or(slices.Index(urgency, a.Tone)-slices.Index(urgency, b.Tone), b.Summary.Chains-a.Summary.Chains)
	})
	return lines
}

// troubles lists the latest first.
func (x *exchange) troubles(facts health.Facts) (troubles []trouble) {
	for _, repo := range facts.Repos {
		for _, t := range repo.Summary.Troubles {
			t.Cause = facts.Secrets.Cause(t.Cause)
			troubles = append(troubles, trouble{t, x.repoLine(facts, repo)})
		}
	}
	slices.SortStableFunc(troubles, func(a, b trouble) int { return b.Since.Compare(a.Since) })
	return troubles
}
