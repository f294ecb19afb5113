package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// maxDetailed bounds the layers whose tasks and causes a stack's comment shows.
const maxDetailed = 4

// Stack is the one comment that follows all the layers of a command. statuses has an entry for each.
func Stack(layers []*run.Run, statuses []RunStatus) string {
	if len(layers) == 1 && !layers[0].WaitsForLayers() {
		return Run(layers[0], statuses[0])
	}
	whole := together(layers, statuses)
	var lines, checks, details []string
	for i, r := range layers {
		lines = append(lines, "- "+layerLine(r, statuses[i], layers[:i])+pageLink(r, statuses[i]))
		for _, phase := range r.Phases {
			if phase.Commits != nil && !slices.Contains(checks, verified(r, &phase)) {
				checks = append(checks, verified(r, &phase))
			}
		}
		if detail := layerDetail(r, statuses[i]); detail != "" && len(details) < maxDetailed {
			details = append(details, detail)
		}
	}
	parts := []string{"### " + stackHeadline(layers, whole), layers[0].Notice, strings.Join(lines, "\n"), Paragraphs(checks[:min(len(checks), maxDetailed)]...)}
	return Paragraphs(slices.Concat(parts, details, []string{stackSteers(layers, statuses), stackRemedy(layers), footer(whole, RunStatus{})})...)
}

// together sums layers up as one run.
func together(layers []*run.Run, statuses []RunStatus) *run.Run {
	whole := &run.Run{ID: layers[0].ID, Request: layers[0].Request, CreatedAt: layers[0].CreatedAt, State: run.Done}
	worst := []run.State{run.Done, run.Cancelled, run.Blocked, run.Active}
	for i, r := range layers {
		whole.Note(r.Notes...)
		whole.Note(unfetched(r.Unfetched))
		whole.Usage = whole.Usage.Add(r.Usage).Add(statuses[i].Progress.Usage)
		if r.EndedAt.After(whole.EndedAt) {
			whole.EndedAt = r.EndedAt
		}
		if slices.Index(worst, r.State) > slices.Index(worst, whole.State) && (!notReached(r) || i == 0) {
			whole.State = r.State
		}
	}
	if whole.State == run.Done && slices.ContainsFunc(layers, notReached) {
		whole.State = run.Blocked
	}
	return whole
}

func notReached(r *run.Run) bool { return r.Stop != nil && r.Stop.Cause == run.NotReached }

func stackHeadline(layers []*run.Run, whole *run.Run) string {
	opened, tasks := 0, 0
	for _, r := range layers {
		if !r.Unopened() {
			opened++
			tasks += taskCount(r)
		}
	}
	soFar := fmt.Sprintf("%d of %s opened", opened, english.Plural(len(layers), "pull request", ""))
	switch {
	case whole.State == run.Done:
		return "✅ Done: " + english.Plural(tasks, "task", "") + " in " + english.Plural(opened, "pull request", "")
	case whole.State == run.Blocked:
		return "🛑 Blocked: " + soFar
	case whole.State == run.Cancelled:
		return "⏹️ Cancelled: " + soFar
	case slices.ContainsFunc(layers, func(r *run.Run) bool { return r.Job != "" }):
		return "⚙️ Working: " + soFar
	}
	return "⏳ Waiting: " + soFar
}

func layerLine(r *run.Run, status RunStatus, below []*run.Run) string {
	title := Code(clip(r.Layer.Title, 80))
	if !r.Unopened() {
		title = r.Pull.Link + " " + title
	}
	line := box(r.State == run.Done) + title + " · "
	switch {
	case r.Unopened() && r.Job == "" && slices.ContainsFunc(below, func(other *run.Run) bool { return other.HasJoined(r.Layer.Title) }):
		return line + "joined to the tests before it"
	case r.State == run.Done && r.Unopened():
		return line + "nothing was left to do"
	case r.State == run.Done:
		line += english.Plural(taskCount(r), "task", "") + " on " + Code(r.Pull.Base)
		if slices.ContainsFunc(r.Phases, func(p run.Phase) bool { return p.Verify.OnlyWithChangedTests() }) {
			line += " · ⚠️ verified only with changed tests"
		}
		return line
	case notReached(r):
		return line + "not begun"
	case r.Stop != nil:
		return line + string(r.State)
	case status.Running:
		return line + "in progress"
	case r.Job != "":
		return line + "queued"
	case status.Delay != nil:
		return line + "delayed"
	case len(r.Layer.Below) > 1:
		return line + fmt.Sprintf("begins when the %d pull requests that it needs are merged", len(r.Layer.Below))
	}
	return line + "waits for earlier work"
}

// layerDetail is for a layer that has a job, cannot be given one, or stopped for a cause of its own.
func layerDetail(r *run.Run, status RunStatus) string {
	begun := r.Current() != nil && r.Current().Sessions != nil
	delayed := r.State == run.Active && status.Delay != nil
	if r.Job == "" && !delayed && (r.Stop == nil || notReached(r) || r.State == run.Cancelled && !begun) {
		return ""
	}
	parts := []string{"#### " + Code(r.Layer.Title), situation(r, status), checklist(r, status), protectedPatch(r)}
	if r.Kept != nil && r.Kept.Branch != "" {
		parts = append(parts, "Its work so far is kept on "+Code(r.Kept.Branch)+".")
	}
	return Paragraphs(parts...)
}

func stackRemedy(layers []*run.Run) string {
	const stay = "The pull requests that were opened stay."
	const retry = stay + " `/harness retry` here goes on stacking, from any kept work, with any lines after it as instructions."
	if slices.ContainsFunc(layers, pastRetry) {
		return stay
	}
	if slices.ContainsFunc(layers, func(r *run.Run) bool { return r.Stop != nil && r.Stop.Cause == job.TokenLimit }) {
		return retry + " It has the whole of `run.maxTokens` again."
	}
	if slices.ContainsFunc(layers, func(r *run.Run) bool { return r.Stop != nil }) {
		return retry
	}
	atWork := slices.ContainsFunc(layers, func(r *run.Run) bool { return r.Job != "" })
	if atWork || !slices.ContainsFunc(layers, func(r *run.Run) bool { return !r.Unopened() }) {
		return ""
	}
	return "After review, `/harness land` on a pull request merges it and those below it."
}

// AlreadyStacked answers a command whose tasks all have their pull request, or will.
func AlreadyStacked(holders []*run.Run) string {
	return Paragraphs("Nothing was started: an earlier command has these tasks already.", Bullets(holders, func(r *run.Run) string {
		if r.Unopened() {
			return Code(r.Layer.Title) + " is under way in run " + Code(r.Layer.Stack)
		}
		return r.Pull.Link + " " + Code(r.Layer.Title)
	}), "To go on from one of its pull requests, comment there. To have one done afresh, close it and delete its branch.")
}

// TakenElsewhere answers a command some of whose tasks were asked for in another conversation.
func TakenElsewhere(claims []run.Claim) string {
	return Paragraphs("**Nothing was started:** some of these tasks were asked for elsewhere, and would get a second pull request.",
		Bullets(claims, func(c run.Claim) string {
			tasks := Code(clip(strings.Join(c.Tasks, ", "), 80))
			if c.Run.Unopened() {
				return tasks + ": under way in run " + Code(c.Run.Layer.Stack) + ". " + c.Run.Layer.Origin
			}
			return tasks + ": in " + c.Run.Pull.Link
		}),
		"To build on that work, comment on its pull request. Otherwise name only the other tasks, or give `/harness run` with `--force` to have them done a second time.")
}

// StackTooLong refuses a stack that would make its chain too long to restack.
func StackTooLong(size int) string {
	return fmt.Sprintf("That would be %s, and a chain may have %d in all. Run fewer tasks, or stack them by phase.", english.Plural(size, "pull request", ""), graph.MaxSize)
}

// ClosedBelow says why nothing is built on a chain.
func ClosedBelow(closed forge.Pull) string {
	return "**" + closed.Link + " was closed without being merged,** and this work is built on it. Reopen it first."
}

// PullEnded says why a run's work is not pushed. It may be read on an issue, or on another pull request.
func PullEnded(pull forge.Pull) string {
	text := fmt.Sprintf("The pull request %s is %s, so the bot adds no commit to it.", pull.Link, pull.State)
	if pull.State == forge.Closed {
		text += " To go on, reopen it first."
	}
	return text
}

// BranchGone says that a branch was deleted.
func BranchGone(branch string) string { return "The branch " + Code(branch) + " no longer exists." }

// BranchTaken says why a branch cannot be made. holder is the pull request of the one in its way, or nil.
func BranchTaken(name, existing string, holder *forge.Pull) string {
	text := "**The branch name " + Code(name) + " is taken"
	if existing != name {
		text += ", since git cannot have it beside " + Code(existing)
	}
	text += ".** "
	switch {
	case holder == nil:
		return text + "The bot overwrites no branch: rename or delete that one first."
	case holder.State == forge.Open:
		return text + "It belongs to " + holder.Link + ". Go on from there, or close that and delete its branch."
	case holder.State == forge.Closed:
		return text + "It belongs to " + holder.Link + ", which was closed. Reopen that, or delete its branch to have the work done afresh."
	}
	return text + "It is left over from " + holder.Link + ", which was merged. Delete it first."
}

// BranchIsTrunk says why a branch is not made.
func BranchIsTrunk(name string) string {
	return "**The new branch " + Code(name) + " would be a trunk,** and the bot never pushes to one. Change `chain.trunks` or `branches.subPattern`."
}

// PullRefused says why a layer got no pull request.
func PullRefused(why error) string {
	return Paragraphs("**The forge refused to open the pull request.**", Block(why.Error()))
}
