package render

import (
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const (
	// MaxChoiceDiffBytes is how much of one file's resolution a comment shows.
	MaxChoiceDiffBytes = 3000
	// maxChoicesBytes bounds them all, since a forge cuts a long comment.
	maxChoicesBytes = 36000
)

// NothingToResolve says what stops a pull request in place of a conflict. step is nil for one in no chain.
func NothingToResolve(plan *graph.Plan, step *graph.Step) string {
	const none = "This pull request's restack is not in conflict, so there is nothing to resolve."
	switch {
	case step == nil:
		return none + " It is in no chain, and does not conflict with its base."
	case !step.Verdict.Stops():
		return Paragraphs(none, advice(plan, step, Forge))
	case step.Verdict == graph.Waiting:
		return Paragraphs("Nothing can be resolved here yet.", advice(plan, step, Forge))
	}
	return Paragraphs("No conflict can be resolved until this is settled:", advice(plan, step, Forge))
}

// ResolveSubject names what a resolve run is about.
func ResolveSubject(base string) string { return "the conflict with " + Code(base) }

// ConflictForAPerson refuses conflicts that no agent is given. why completes "These files".
func ConflictForAPerson(why string, paths []string) string {
	return Paragraphs("**Only a person can resolve this conflict.** These files "+why+":", Bullets(paths, Code),
		"The chain comment has the commands to restack it by hand.")
}

// MarkersLeft stops a resolution that has conflict markers.
func MarkersLeft(places []string) string {
	return Paragraphs("**Conflict markers are left:**", Bullets(places, Code))
}

// Undecided stops a resolution that passes over conflicts without markers.
func Undecided(paths []string) string {
	return Paragraphs("**The agent neither changed these conflicting files nor said that they should stay as they are:**", Bullets(paths, Code))
}

// ResolvedToNothing stops a resolution that takes the base's side throughout.
func ResolvedToNothing(base string) string {
	return "**Nothing would be left of this pull request:** the agent's resolution has just the files of " + Code(base) + ". Close it, or say what must stay."
}

// Choice is what became of a file in conflict.
type Choice struct {
	Path string
	// Onto, Head and Resolved name its versions. An absent file's is empty.
	Onto, Head, Resolved string
	// Why is the agent's word on it.
	Why string
	// Diff leads from the conflict to the resolution. Cut is set if that is only its start.
	Diff string
	Cut  bool
}

func (c Choice) outcome() string {
	switch c.Resolved {
	case "":
		return "removed"
	case c.Onto:
		return "the new base's version"
	case c.Head:
		return "this pull request's version"
	}
	return "a new version"
}

// Resolution shows what an agent chose. others are the files that it changed besides.
func Resolution(choices []Choice, others []string) string {
	var parts []string
	if choices != nil {
		parts = append(parts, "What the agent chose:")
	}
	room := maxChoicesBytes
	for i, c := range choices {
		line := Code(c.Path) + " · **" + c.outcome() + "**"
		if c.Why != "" {
			line += " · " + phrase(c.Why)
		}
		room -= len(line)
		if room < 0 {
			parts = append(parts, "And "+english.Plural(len(choices)-i, "more file", "")+".")
			break
		}
		parts = append(parts, line)
		// Half of the room is kept for the lines of the files that follow.
		if diff := hunks(c.Diff, c.Cut); diff != "" && room-len(diff) > maxChoicesBytes/2 {
			parts, room = append(parts, diff), room-len(diff)
		} else if diff != "" {
			parts = append(parts, "Its diff is left out, for length.")
		}
	}
	if len(others) > 0 {
		parts = append(parts, "It also changed these, in the last commit:", Bullets(others, Code))
	}
	return Paragraphs(append(parts, "`/harness undo` takes the restack back.")...)
}

// hunks shows a file's patch without its header.
func hunks(patch string, cut bool) string {
	_, body, found := strings.Cut(patch, "\n@@")
	if !found {
		return ""
	}
	body = "@@" + strings.TrimSuffix(Plain(body), "\n")
	if cut {
		body += "\n…"
	}
	return excerpt.Block("diff", body)
}
