package land

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// repeatOrder has the method, without which the rest of a chain would be merged by another.
func repeatOrder(l *Landing) string { return "comment `" + landCommand(l) + "` again." }

func landCommand(l *Landing) string {
	if l.Method == forge.DefaultMethod {
		return "/harness land"
	}
	return "/harness land --method " + string(l.Method)
}

const (
	landAgain = "comment `/harness land` again."
	// fewShown is how many checks, or merged steps, stand for a long list of them.
	fewShown = 10
)

// progress is the one comment that follows a landing. trouble is what keeps the bot from going on, if anything does.
func progress(l *Landing, trouble error) string {
	next, trunk := l.Next(), render.Code(l.Trunk)
	switch {
	case next == nil:
		return render.Paragraphs(fmt.Sprintf("✅ **Landed %s on %s.**", english.Plural(len(l.Steps), "pull request", ""), trunk), landingSteps(l))
	case l.Stop != nil:
		return render.Paragraphs(stopTitle(l.Stop)+" "+StopCause(l), stillQueued(l), landingSteps(l))
	}
	state := "**" + next.Link + " is waiting for** " + l.Wait.Text() + "."
	if trouble != nil {
		state = render.Delayed("The landing", trouble)
	}
	return render.Paragraphs(fmt.Sprintf("⏳ **Landing %s on %s.**", english.Plural(len(l.Steps), "pull request", ""), trunk), state, landingSteps(l), render.Cautions(l.Cautions),
		"A new push to any of these stops the landing, and so does `/harness cancel`.")
}

// orderRefused answers an order that cannot be begun.
func orderRefused(l *Landing) string { return "**Nothing was merged.** " + StopCause(l) }

// alreadyLanding refuses a second landing of a pull request.
func alreadyLanding(step *Step, other *Landing) string {
	return fmt.Sprintf("%s is being landed already, and a comment on %s follows that. Let it end or comment `/harness cancel` there, then %s",
		step.Link, topOf(other), landAgain)
}

// runUnderWay refuses to pin a head that a run is about to move.
func runUnderWay(step *Step) string {
	return fmt.Sprintf("**Nothing was merged.** A run is under way on %s. Let it end or comment `/harness cancel` there, then %s", step.Link, landAgain)
}

// CancelReply answers a cancel.
func CancelReply(l *Landing) string {
	return fmt.Sprintf("Cancelled the landing of %s. What is merged stays merged.", topOf(l))
}

func topOf(l *Landing) string { return l.Steps[len(l.Steps)-1].Link }

// landingSteps leaves the earliest merges out of a long list, so that the next step is always in it.
func landingSteps(l *Landing) string {
	steps, earlier := l.Steps, ""
	if past := slices.Index(steps, l.Next()) - fewShown; past > 0 && len(steps) > render.MaxListed {
		steps, earlier = steps[past:], fmt.Sprintf("- %d merged before these\n", past)
	}
	return earlier + render.Bullets(steps, func(s *Step) string {
		state := "not merged"
		switch {
		case s.Merged:
			state = "merged"
		case l.Active() && s == l.Next():
			state = "**next**"
		case l.Active():
			state = "to come"
		}
		if s.Merged || s.Queued {
			state += basisWording[s.Basis]
		}
		return fmt.Sprintf("%s %s at %s · %s", s.Link, render.Code(s.Branch), render.Short(s.Head), state)
	})
}

// Text says what is waited for, in Markdown.
func (w Wait) Text() string {
	switch w.For {
	case ForRestack:
		return "its restack"
	case ForRebase:
		return "GitHub to rebase its stack"
	case ForMerge:
		return "the forge to show its merge"
	case ForRun:
		return "a run on it to end"
	case ForWatch:
		return "a new look at its approval"
	case ForCommand:
		return "a newer command to be carried out"
	case ForQueue, ForQueueResult:
		return "the merge queue"
	case ForNewChecks:
		if w.Checks != nil {
			return "its checks to appear (" + someNames(w.Checks) + ")"
		}
		return "its checks to appear"
	case ForRules:
		return strings.Join(unmetRules(w), ", and for ")
	default:
		if w.Other != "" {
			return "the forge, which says " + render.Code(w.Other)
		}
		return "the forge to catch up"
	}
}

func unmetRules(w Wait) (rules []string) {
	if w.Draft {
		rules = append(rules, "someone to mark it ready, since it is a draft")
	}
	if w.Checks != nil {
		names := someNames(w.Checks)
		if w.Detail != "" {
			names += ": " + render.Code(w.Detail)
		}
		rules = append(rules, english.Plural(len(w.Checks), "check", "")+" ("+names+")")
	}
	if w.Changes {
		rules = append(rules, "the approval of a reviewer who has requested changes")
	}
	if w.NotAskers {
		rules = append(rules, english.Plural(w.Approvals, "approval", "")+" by someone who did not ask for it")
	} else if w.Approvals > 0 {
		rules = append(rules, english.Plural(w.Approvals, "approval", ""))
	}
	if w.Other != "" {
		rules = append(rules, "a rule to be met: "+render.Code(w.Other))
	}
	return rules
}

func someNames(all []string) string {
	names := slicesx.Map(all[:min(len(all), fewShown)], render.Code)
	if len(all) > fewShown {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

func stopTitle(stop *Stop) string {
	if stop.Cause == Cancelled {
		return "**The landing was cancelled.**"
	}
	return "⚠️ **The landing stopped.**"
}

func stillQueued(l *Landing) string {
	if next := l.Next(); next.request() != "" {
		return "⚠️ GitHub has been asked to merge " + next.Link + ", and may yet carry that out."
	}
	if !l.StillQueued {
		return ""
	}
	return "⚠️ The forge would not take " + l.Next().Link + " out of the merge queue, so it may still be merged."
}

// StopCause gives the cause and the remedy.
func StopCause(l *Landing) string {
	stop, trunk, again := l.Stop, render.Code(l.Trunk), repeatOrder(l)
	switch stop.Cause {
	case Cancelled:
		return render.Code(stop.Detail) + " asked for that. To go on, " + again
	case NotAllowed:
		return fmt.Sprintf("%s may not merge into %s. Someone who may can comment `/harness land`.", render.Code(l.Order.Author.Login), trunk)
	case NativeStack:
		return stop.Link + " needs a rebase, and is in a GitHub native stack, which the bot does not push to. Press *Rebase stack* there, or run `gh stack rebase` and `gh stack push`, then " + again
	case Pushed:
		return fmt.Sprintf("Someone pushed %s to %s after the order to land. Review that, then %s", render.Short(stop.Detail), stop.Link, again)
	case Closed:
		return fmt.Sprintf("%s was closed without merging, and those above it hold its commits. Reopen it, or change the base of the one above it, then %s", stop.Link, again)
	case Retargeted:
		return fmt.Sprintf("The chain has changed below %s, which is now aimed at %s. If that is meant, %s", stop.Link, render.Code(stop.Detail), again)
	case MergedAside:
		return fmt.Sprintf("%s was merged into %s, not into %s. See that the chain still has its work, then %s", stop.Link, render.Code(stop.Detail), trunk, again)
	case DeadBase:
		return fmt.Sprintf("%s is aimed at %s, whose own pull request %s has ended, so the work would reach no trunk. Change its base, or name that branch in `chain.trunks`, then %s",
			stop.Link, trunk, stop.Detail, again)
	case OpenBase:
		return fmt.Sprintf("%s is aimed at %s, which is the branch of the open pull request %s, and would become a part of that one. Merge or close %[3]s, or merge %[1]s by hand if that is meant. Then %[4]s",
			stop.Link, trunk, stop.Detail, again)
	case NoMethod:
		return noMethod(l)
	case Unchecked:
		return unchecked(l)
	case NotRestacked:
		return notRestacked(stop, again)
	case RedCheck:
		return render.Paragraphs("These checks of "+stop.Link+" have failed:", render.Bullets(stop.Checks, redCheck),
			"Run them again, push a mend or comment `/harness fix` there, then "+again)
	case LeftQueue:
		return fmt.Sprintf("%s left the merge queue without being merged, and its page says why. Mend that, then %s", stop.Link, again)
	case TrunkKeptMoving:
		return fmt.Sprintf("%s must be up to date with %s, which moved on after each of %d restacks. At a quieter time, %s", stop.Link, trunk, MaxCatchUps, again)
	case TimedOut:
		return fmt.Sprintf("%s has waited %.0f hours, lastly for %s. Once it is ready, %s", stop.Link, Timeout.Hours(), l.Wait.Text(), again)
	default:
		return render.Paragraphs("The bot cannot merge "+stop.Link+":", render.Block(stop.Detail), "Mend that, then "+again)
	}
}

func notRestacked(stop *Stop, again string) string {
	hold := render.Hold(stop.Verdict, render.Forge)
	label, _ := render.VerdictLabel(stop.Verdict)
	switch {
	case hold != "":
		return fmt.Sprintf("%s is left alone: %s When that has changed, %s", stop.Link, hold, again)
	case stop.Verdict == graph.Conflict:
		return fmt.Sprintf("%s conflicts with its new base. Its chain comment has the files and the commands; or comment `/harness resolve` there. Then %s", stop.Link, again)
	}
	return fmt.Sprintf("%s cannot be restacked (%s). Do as its chain comment says, then %s", stop.Link, label, again)
}
