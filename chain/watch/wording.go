package watch

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	fewNamed = 10
	goesOn   = "A person's push, review or command here lets the watch go on."
)

// note words a reason. Its label is in the chain comments of other pull requests too, so it seldom changes with a restack.
func (w *Watch) note(r Reason) *graph.WatchNote {
	note := &graph.WatchNote{Asker: w.Asker().Login, Lands: w.Land != nil, Unverified: w.Unverified, ChangedTests: w.ChangedTests, InstalledOnTop: w.InstalledOnTop}
	note.Label, note.Text = r.progress()
	if note.Label == "" {
		note.Label, note.Stopped = "stopped", true
		note.Text, note.Detail = r.stop(w)
	}
	return note
}

// progress is empty for a reason that needs a person.
func (r Reason) progress() (label, text string) {
	switch r.State {
	case Settling:
		return "catching up", "Waiting for a restack, or for the forge to catch up."
	case Repairing:
		return "repairing", fmt.Sprintf("Repairing %s (repair %d of at most %d).", trouble(r.Cause, r.About), r.Attempt, r.Of)
	case Rerunning:
		return "waiting for checks", "Running " + trouble(RedCheck, r.About) + " once more."
	case AwaitsOthers:
		return "waiting for checks", fmt.Sprintf("Waiting up to %.0f minutes for %s to end, here or on its base, before repairing %s.", MaxCheckWait.Minutes(), some(r.Checks), trouble(RedCheck, r.About))
	case BaseFails:
		return "waiting for its base", "Waiting for its base, which fails " + some(r.About) + " too."
	case NotItsTurn:
		return "waiting for its turn", "Waiting for the work under way on " + r.Other + " to end."
	case Waiting:
		return r.awaitedFirst(), "Waiting for " + strings.Join(r.awaited(), ", and for ") + "."
	case Ready:
		return "ready", "Approved, with nothing to repair. `/harness land` merges it."
	case Landing:
		return "landing", "Landing: waiting for " + r.Detail + "."
	case LandedByHand:
		return "left to a landing", "Waiting for the landing that `/harness land` has begun in this chain to end."
	default:
		return "", ""
	}
}

func (r Reason) awaitedFirst() string {
	switch people := slicesx.Union(r.Objectors, r.Lapsed); {
	case people != nil:
		return "waiting for the review of " + some(people)
	case r.awaitsReview():
		return "waiting for a review"
	case r.Other != "":
		return "waiting for " + r.Other
	case r.Draft:
		return "waiting to be marked ready"
	}
	return "waiting for checks"
}

func (r Reason) awaited() (parts []string) {
	if r.Objectors != nil {
		parts = append(parts, "the review of "+some(r.Objectors)+", who requested changes")
	} else if r.Changes {
		parts = append(parts, "the review of someone who requested changes")
	}
	if r.Lapsed != nil {
		parts = append(parts, "a new approval, since its diff has changed after that of "+some(r.Lapsed))
	} else if r.Unapproved && r.Objectors == nil && r.Approvals == 0 {
		parts = append(parts, "the approval of a person with write access")
	}
	if r.Approvals > 0 {
		parts = append(parts, english.Plural(r.Approvals, "approval", "")+" that a rule wants")
	}
	if r.Checks != nil {
		parts = append(parts, english.PluralWord(len(r.Checks), "the check", "")+" "+some(r.Checks))
	}
	if r.Red != nil {
		parts = append(parts, "someone to make "+some(r.Red)+" pass, since a check that is cancelled or ignored starts no repair")
	}
	if r.Other != "" {
		parts = append(parts, r.Other+" to be merged")
	} else if r.Draft {
		parts = append(parts, "it to be marked ready, since it is a draft")
	}
	return parts
}

func (r Reason) stop(w *Watch) (text, detail string) {
	switch r.State {
	case NothingToChange:
		return "The agent found no change needed for " + trouble(r.Cause, r.About) + ", and its comment says why.", goesOn
	case Braked:
		return "Stopped at " + trouble(r.Cause, r.About) + ": " + w.brakeCause(r.Brake) + ".", goesOn
	case NotOurs:
		return "Stopped at " + trouble(r.Cause, r.About) + ": the watch repairs only the pull request that was commented on, the asker's and the bot's.",
			"Comment `/harness watch` here to have this one repaired too."
	case LeftAlone:
		if hold := render.Hold(r.Verdict, render.Forge); hold != "" {
			return "Left alone: " + hold, ""
		}
		label, _ := render.VerdictLabel(r.Verdict)
		return "Stopped until it can be restacked (" + label + ").", ""
	case NotRestacked:
		return "Stopped: it conflicts with its base, and a restack has left it as it is.", "Merge its base into it by hand."
	case Retargeted:
		return fmt.Sprintf("Stopped: it was to land on %s, and its chain is now built on %s.", render.Code(w.Trunk), render.Code(r.Other)),
			"If that is meant, comment `/harness watch --land` again."
	case Delayed:
		return "Delayed by an error. The bot keeps trying.", r.Detail
	default:
		first, rest, _ := strings.Cut(r.Detail, "\n")
		return "Stopped. " + first, strings.TrimSpace(rest)
	}
}

func trouble(cause Cause, about []string) string {
	switch {
	case cause == RedCheck:
		return english.PluralWord(len(about), "the failed check", "") + " " + some(about)
	case cause == Review:
		return "what " + some(about) + " asked for"
	case about == nil:
		return "a conflict with its base"
	}
	return "the conflict in " + some(about)
}

func (w *Watch) brakeCause(brake Brake) string {
	switch brake {
	case SameFailure:
		return "the same failure has come back after a repair"
	case RepairFailed:
		return "its repair stopped short"
	case TooMany:
		return fmt.Sprintf("`watch.maxRepairs` allows %s without a person", english.Plural(w.Seen.MaxRepairs, "repair", ""))
	default:
		return "the repairs have used up `run.maxTokens`"
	}
}

var outcomeWording = map[Outcome]string{Pushed: "pushed", NoChange: "no change was needed", Dropped: "dropped, since the branch moved", Failed: "stopped short"}

// brakeComment is a comment of its own, since a mention that an edit adds tells nobody.
func (w *Watch) brakeComment(r Reason) string {
	text, _ := r.stop(w)
	return render.Paragraphs("⚠️ **The watch needs you, @"+w.Asker().Login+".** "+text, "It has tried:",
		render.Bullets(w.Repairs, func(repair Repair) string {
			return fmt.Sprintf("Run %s at %s, for %s: %s", render.Code(repair.ID), render.Short(repair.Head), trouble(repair.Cause, repair.About), outcomeWording[repair.Outcome])
		}), goesOn)
}

func (w *Watch) repairNotice(r Reason) string {
	return fmt.Sprintf("The watch that %s asked for began this, as repair %d of at most %d. `/harness cancel` ends both.", render.Code(w.Asker().Login), r.Attempt, r.Of)
}

func stoppedShort(run string) string {
	return "Run " + render.Code(run) + ", which came with the order to land, has stopped short.\nComment `/harness retry`, or `/harness land` to merge without it."
}

func lostAccess(user forge.User) string {
	return "**The watch has ended,** since " + render.Code(user.Login) + ", who asked for it, no longer has write access. Someone who has can comment `/harness watch`."
}

func some(all []string) string {
	named := slicesx.Map(all[:min(len(all), fewNamed)], render.Code)
	if len(all) > fewNamed {
		named = append(named, fmt.Sprint(len(all)-fewNamed, " more"))
	}
	return english.WordSeries(named, "and")
}

func links(prs []*graph.PR) string {
	return english.WordSeries(slicesx.Map(prs, func(p *graph.PR) string { return p.Link }), "and")
}

func begun(watched, readOnly []*graph.PR, lands bool) string {
	text := "👀 **Watching " + links(watched) + ".** Failed checks, requests for changes and conflicts are repaired, from the bottom up."
	if lands {
		text += " Each is merged once its checks have passed and a person with write access has approved its diff."
	}
	if readOnly != nil {
		text = render.Paragraphs(text, "Nothing is pushed to "+links(readOnly)+", which someone else wrote. Comment `/harness watch` there to allow that.")
	}
	return render.Paragraphs(text, "Each chain comment says what the watch waits for. `/harness cancel` ends it.")
}

func approvedByCommand(prs []*graph.PR) string {
	return "This counts as your approval of " + links(prs) + ", for the diff that each has now, unless a rule wants a second person. The watch merges each as soon as it may."
}

func cancelled(prs []*graph.PR) string {
	return "Ended the watch of " + links(prs) + ". What is merged stays merged."
}
