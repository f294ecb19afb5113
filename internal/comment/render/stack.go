package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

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
	whole := combined(layers, statuses)
	var lines, checks, details []string
	for i, r := range layers {
		lines = append(lines, "- "+layerLine(r, statuses[i], layers[:i])+pageLink(r, statuses[i]))
		for _, phase := range r.Phases {
			if phase.Commits != nil && !slices.Contains(checks, verifiedNote(r, &phase)) {
				checks = append(checks, verifiedNote(r, &phase))
			}
		}
		if detail := layerDetail(r, statuses[i]); detail != "" && len(details) < maxDetailed {
			details = append(details, detail)
		}
	}
	parts := []string{"### " + stackHeadline(layers, whole), layers[0].Notice, strings.Join(lines, "\n"), Paragraphs(checks[:min(len(checks), maxDetailed)]...)}
	return Paragraphs(slices.Concat(parts, details, []string{stackSteers(layers, statuses), stackRemedy(layers), footer(whole, RunStatus{})})...)
}

// combined sums layers up as one run.
func combined(layers []*run.Run, statuses []RunStatus) *run.Run {
	whole := &run.Run{ID: layers[0].ID, Request: layers[0].Request, CreatedAt: layers[0].CreatedAt, State: run.Done}
	worst := []run.State{run.Done, run.Cancelled, run.Blocked, run.Active}
	for i, r := range layers {
		whole.Note(r.Notes...)
		whole.Note(unfetchedNote(r.Unfetched))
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

func hasJob(r *run.Run) bool { return r.Job != "" }

func stackHeadline(layers []*run.Run, whole *run.Run) string {
	opened, tasks := 0, 0
	for _, r := range layers {
		if !r.Unopened() {
			opened++
			tasks += len(r.Tasks())
		}
	}
	soFar := fmt.Sprintf("%d of %s opened", opened, english.Plural(len(layers), "pull request", ""))
	switch {
	case whole.State == run.Done:
		return endings[run.Done] + english.Plural(tasks, "task", "") + " in " + english.Plural(opened, "pull request", "")
	case endings[whole.State] != "":
		return endings[whole.State] + soFar
	case slices.ContainsFunc(layers, hasJob):
		return "⚙️ Working: " + soFar
	}
	return "⏳ Waiting: " + soFar
}

func layerLine(r *run.Run, status RunStatus, below []*run.Run) string {
	title := Code(clip(r.Layer.Title, 80))
	if !r.Unopened() {
		title = r.Pull.Link + " " + title
	}
	line := checkbox(r.State == run.Done) + title + " · "
	switch {
	case r.Unopened() && r.Job == "" && slices.ContainsFunc(below, func(other *run.Run) bool { return other.HasJoined(r.Layer.Title) }):
		return line + "joined to the tests before it"
	case r.State == run.Done && r.Unopened():
		return line + "nothing was left to do"
	case r.State == run.Done:
		line += english.Plural(len(r.Tasks()), "task", "") + " on " + Code(r.Pull.Base)
		if slices.ContainsFunc(r.Phases, func(p run.Phase) bool { return p.Verify.OnlyWithChangedTests() }) {
			line += " · ⚠️ verified only with changed tests"
		}
		if slices.ContainsFunc(r.Phases, func(p run.Phase) bool { return p.Verify.InstalledOnTop }) {
			line += " · ⚠️ verified only on top of the default branch's dependencies"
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
	switch {
	case slices.ContainsFunc(layers, cannotRetry):
		return stay
	case slices.ContainsFunc(layers, func(r *run.Run) bool { return r.Stop != nil && r.Stop.Cause == job.TokenLimit }):
		return retry + " It has the whole of `run.maxTokens` again."
	case slices.ContainsFunc(layers, func(r *run.Run) bool { return r.Stop != nil }):
		return retry
	case slices.ContainsFunc(layers, hasJob) || !slices.ContainsFunc(layers, func(r *run.Run) bool { return !r.Unopened() }):
		return ""
	}
	return "After review, `/harness land` on a pull request merges it and those below it."
}
