package render

import (
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
)

// placement says which change of a run went where.
func placement(r *run.Run) string {
	p := r.Placement
	switch {
	case r.Request.Absorb == nil:
		return ""
	case r.State == run.Active && p.Checks != nil && r.Earlier != nil:
		return "The repair is written. Before its parts go to their pull requests, " + p.Checks[len(p.Checks)-1].Link + " is verified at its new head."
	case r.State != run.Done || pushedBy(r) == nil:
		return ""
	case p.Stays != "":
		return "**The whole repair stays in this pull request.** " + p.Stays
	case p.Parts == nil:
		return "No part of the repair belongs to a pull request below, so all of it is here."
	}
	lines := []string{"**Each change went to the pull request that last wrote those lines.** `/harness undo` takes all of it back.", ""}
	for _, part := range p.Parts {
		line := "- " + part.Link + " " + partSummary(part)
		if part.Pull != r.Pull.Number {
			line += " " + partChecked(r, part)
		}
		if part.ChangedTests != nil {
			line += " ⚠️ It holds **changed tests**."
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func partSummary(part run.Part) string {
	if part.Commit.ID == "" {
		return "was only restacked."
	}
	places := slicesx.Map(part.Places, func(at run.Place) string { return Place(at.Path, at.Line) })
	text := "got " + Short(part.Commit.ID) + ", which changes " + strings.Join(places, ", ")
	if part.More > 0 {
		text += fmt.Sprintf(" and %d more", part.More)
	}
	return text + "."
}

func partChecked(r *run.Run, part run.Part) string {
	return checkNote(r, &run.Phase{Verify: part.Verify})
}

// Absorbed tells a pull request of the part that it was given.
func Absorbed(r *run.Run, part run.Part) string {
	var tests string
	if part.ChangedTests != nil {
		tests = changedTests(r.Phases[0].Verify)
	}
	return Paragraphs("### Part of a repair of "+r.Pull.Link,
		"This pull request last wrote some of the lines that an agent changed there, so it "+partSummary(part), tests, partChecked(r, part),
		"`/harness undo` takes the whole repair back. Run "+Code(r.ID)+" on "+r.Pull.Link+" has the agent's account.")
}

// AbsorbedMessage is a repair's commit message, for the part of it that goes to owner.
func AbsorbedMessage(message string, asked, owner forge.Pull) string {
	subject, rest, _ := strings.Cut(message, "\n")
	return fmt.Sprintf("%s (from %s, for %s)\n%s", subject, asked.Link, owner.Link, rest)
}

// AbsorbBehind, like each Absorb function below, says why a repair stays whole.
func AbsorbBehind(p *graph.PR) string {
	return p.Link + " is behind its parent, so its lines cannot be traced. `/harness restack` mends that for the next repair."
}

// AbsorbNoAccess is for an asker who has lost the right to push.
func AbsorbNoAccess(by forge.User) string {
	return Code(by.Login) + ", who asked for it, may no longer push to the branches below."
}

// AbsorbHeld is for a branch that the bot may not move.
func AbsorbHeld(p *graph.PR, hold graph.Verdict) string {
	return p.Link + " would have to move, and is left alone: " + Hold(hold, Forge)
}

// AbsorbLanding is for a pull request that someone has ordered to be merged as it is.
func AbsorbLanding(p *graph.PR) string { return p.Link + " would have to move, and is being landed." }

// AbsorbStopped is for a pull request that is owed a restack.
func AbsorbStopped(p *graph.PR) string {
	return p.Link + " would have to move, and its restack has stopped: " + verdicts[p.Verdict].label + "."
}

// AbsorbOthers is for an owner that a watch does not cover.
func AbsorbOthers(p *graph.PR) string {
	return "Some of it belongs to " + p.Link + ", which is someone else's, and is not repaired unasked."
}

// AbsorbUnstackable is for a pull request that cannot follow the part below it.
func AbsorbUnstackable(step *graph.Step) string {
	if step.Verdict == graph.Conflict {
		return step.PR.Link + " would conflict with the part below it, in " + codes(step.Conflicts) + "."
	}
	return Paragraphs(step.PR.Link+" could not follow the part below it: "+verdicts[step.Verdict].label+".", cautionList(step.Cautions))
}

// AbsorbInexact is for a restack that changes more, or less, than the parts below.
func AbsorbInexact(p *graph.PR) string {
	return "Restacked on the part below it, " + p.Link + " would not have exactly the files that the agent made."
}

// AbsorbEmpties is for a part that takes back all of its owner's work.
func AbsorbEmpties(p *graph.PR) string {
	return "Its part would leave " + p.Link + " with no change at all."
}

// AbsorbCheckFailed is for a pull request that does not pass at its new head.
func AbsorbCheckFailed(check run.HeadCheck) string {
	switch v := check.Verify; {
	case check.Stop != nil:
		return "The check of " + check.Link + " at its new head did not get through: " + Code(strings.ReplaceAll(string(check.Stop.Cause), "_", " ")) + "."
	case len(v.Commands) == 0:
		return "The runner gave no verdict on " + check.Link + " at its new head."
	}
	return check.Link + " would not pass at its new head. " + failedCheck(check.Verify)
}

// AbsorbRefused is for a push of the parts that the forge turned down.
func AbsorbRefused(output string) string {
	return Paragraphs("The push of its parts was refused:", Block(output))
}

// AbsorbNotAtomic is for a forge on which some parts might arrive without the others.
const AbsorbNotAtomic = "The forge cannot move several branches in one push."
