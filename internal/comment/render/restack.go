package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
)

// Plan answers a request to restack.
func Plan(plan *graph.Plan, dryRun bool, m Medium) string {
	title, verb := "**Restack done.**", "moved"
	if slices.ContainsFunc(plan.Steps, func(step *graph.Step) bool { return step.Verdict.Stops() }) {
		title = "**The restack stopped short.**"
	}
	if dryRun {
		title, verb = "**Dry run: nothing was changed.** A restack would do this:", "move"
	}
	parts := []string{title, Bullets(plan.Steps, func(step *graph.Step) string { return planLine(step, verb, dryRun) })}
	cautions := cautionsOf(plan, func(*graph.Step) bool { return true })
	if dryRun && plan.Unread != "" {
		cautions = append(cautions, graph.Unread(plan.Unread))
	}
	parts = append(parts, Cautions(cautions))
	for _, step := range plan.Steps {
		if step.Verdict.Stops() && step.Verdict != graph.Waiting || step.Verdict == graph.RulesHidden || step.Verdict == graph.TrunkConflict {
			parts = append(parts, "#### "+step.PR.Link, advice(plan, step, m))
		}
	}
	return Paragraphs(parts...)
}

func planLine(step *graph.Step, verb string, dryRun bool) string {
	var does []string
	if step.Retarget != "" {
		does = append(does, "new base "+Code(step.Retarget))
	}
	switch move := step.Move; {
	case move == nil:
		does = append(does, verdicts[step.Verdict].label)
	case move.Merged && dryRun:
		does = append(does, fmt.Sprintf("merge %s in, with no force-push. %s", Code(move.Onto), diffNote(move)))
	case dryRun:
		does = append(does, fmt.Sprintf("%s onto %s with %s. %s", verb, Code(move.Onto), english.Plural(len(step.Copies), "new commit", ""), diffNote(move)))
	default:
		does = append(does, fmt.Sprintf("%s onto %s, %s → %s. %s", verb, Code(move.Onto), Short(move.From), Short(move.To), diffNote(move)))
	}
	return fmt.Sprintf("%s %s: %s", step.PR.Link, Code(step.PR.Branch), strings.Join(does, "; "))
}

// Undone answers an undo.
func Undone(prs []*graph.PR, m Medium) string {
	return Paragraphs("**The last restack is undone.** Bases stay as they are.",
		Bullets(prs, func(p *graph.PR) string {
			return fmt.Sprintf("%s %s is back at %s", p.Link, Code(p.Branch), Short(p.Moved.To))
		}),
		"The chain is paused until someone "+m.either("comments ", "runs ")+m.Command("restack")+".")
}

// UndoOvertaken refuses an undo that would lose a newer push.
func UndoOvertaken(p *graph.PR, newer chain.Commit) string {
	return fmt.Sprintf("Nothing was undone: %s has the newer commit %s, which an undo would lose. Its head before the restack was %s.",
		p.Link, CommitLine(newer), Short(p.Moved.From))
}

// UndoHeld refuses an undo of a branch that the bot may not push to.
func UndoHeld(p *graph.PR, hold graph.Verdict) error {
	return Refuse(func(m Medium) string {
		return "Nothing was undone, because " + p.Link + " is left alone: " + Hold(hold, m)
	})
}

// UndoForbidden refuses an undo that a rule does not allow.
func UndoForbidden(p *graph.PR) string {
	return fmt.Sprintf("Nothing was undone: an undo is a force-push, and a rule forbids force-pushes to %s. Its head before the restack was %s.", Code(p.Branch), Short(p.Moved.From))
}

// UndoLost refuses an undo whose old head is gone.
func UndoLost(p *graph.PR) string {
	return fmt.Sprintf("Nothing was undone: neither the bot nor the forge still has %s, the old head of %s. Push it from a checkout that does.", p.Moved.From, p.Link)
}

// UndoRefused reports that the forge would not take an undo.
func UndoRefused(p *graph.PR) string {
	return Paragraphs(fmt.Sprintf("The forge refused to move %s back. An undo is a force-push.", p.Link), Block(p.Rejection.Output))
}
