package render

import (
	"fmt"

	"github.com/agentharness/agent-harness/chain/graph"
)

// The stops of a repair that may not be pushed.
const (
	RepairOvertaken    = "The branch has moved since this repair began, so it is dropped. The watch begins anew if the new head needs that."
	RepairSkipped      = "This pull request has been given the label `" + graph.SkipLabel + "`, so this repair is dropped."
	RepairUnauthorized = "Whoever asked for the watch no longer has write access, so this repair is dropped."
)

// watchNote is the part of a chain comment on the watch of its own pull request.
func watchNote(note *graph.WatchNote) string {
	if note == nil {
		return ""
	}
	sign, what := "👀", "Watched"
	if note.Stopped {
		sign = "⚠️"
	}
	if note.Lands {
		what = "Watched, to be landed,"
	}
	return Paragraphs(fmt.Sprintf("%s **%s for %s.** %s", sign, what, Code(note.Asker), note.Text), note.Detail, caveat(note))
}

func caveat(note *graph.WatchNote) string {
	var text string
	if note.Unverified {
		text = "⚠️ It holds an agent's work that is **not verified**: no check of `run.verify` has run on that."
	}
	if note.ChangedTests {
		text = Paragraphs(text, "⚠️ It was given an agent's work that is **verified only with changed tests**. Its description names them, for as long as it holds the change.")
	}
	if note.InstalledOnTop {
		text = Paragraphs(text, "⚠️ It holds an agent's work that is **verified only on top of the default branch's dependencies**, so its dependency files may lack something.")
	}
	return text
}

// Watches is the part of a status on watched pull requests. It is empty if there are none.
func Watches(prs []*graph.PR) string {
	if prs == nil {
		return ""
	}
	return Paragraphs("### Watched", Bullets(prs, func(p *graph.PR) string {
		text := "The watch has just begun."
		if p.Watch != nil {
			text = p.Watch.Text
		}
		return p.Link + " " + Code(p.Branch) + " · " + text
	}))
}
