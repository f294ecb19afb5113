package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
)

// runLine is what lists and headings say of a run.
type runLine struct {
	store.RunEntry
	// Href leads to its page.
	Href string
	// Where names its repository, in a list that has several.
	Where string
}

func (x *exchange) runLines(entries []store.RunEntry, withRepo bool) (lines []runLine) {
	for _, entry := range entries {
		line := runLine{RunEntry: entry, Href: x.root() + render.RunsPath[1:] + entry.Key}
		if withRepo {
			line.Where = entry.Repo.Name
		}
		lines = append(lines, line)
	}
	return lines
}

// Title is plain text. A subject is Markdown that has only code spans.
func (r runLine) Title() string {
	tasks := r.Tasks()
	var title string
	switch {
	case r.Subject != "":
		title = strings.TrimSuffix(sentence(strings.ReplaceAll(r.Subject, "`", "")), ".")
	case r.Layer != nil && r.Layer.Title != "":
		title = r.Layer.Title
	case len(tasks) == 0:
		title = "Run " + r.ID
	case len(tasks) == 1:
		title = tasks[0].ID + " " + tasks[0].Title
	default:
		title = english.Plural(len(tasks), "task", "") + ", " + tasks[0].ID + " to " + tasks[len(tasks)-1].ID
	}
	return excerpt.Start(render.Plain(title), 160)
}

func (r runLine) Active() bool { return r.State == run.Active }

func (r runLine) Tone() tone {
	switch {
	case r.State == run.Done:
		return good
	case r.State == run.Blocked:
		return bad
	case r.State == run.Cancelled:
		return dropped
	case r.JobState == store.Running || r.JobState == store.Finished:
		return busy
	}
	return waiting
}

var runWords = map[tone]string{good: "Done", bad: "Blocked", dropped: "Cancelled", busy: "Running", waiting: "Queued"}

func (r runLine) Status() string { return runWords[r.Tone()] }

// HasChangedTests reports whether some work that the run pushed is verified only with those.
func (r runLine) HasChangedTests() bool {
	return slices.ContainsFunc(r.Phases, func(p run.Phase) bool { return p.Published && p.Verify.OnlyWithChangedTests() })
}

// WasInstalledOnTop reports whether some work that the run pushed is verified only on top of the default branch's dependencies.
func (r runLine) WasInstalledOnTop() bool {
	return slices.ContainsFunc(r.Phases, func(p run.Phase) bool { return p.Published && p.Verify.InstalledOnTop })
}

// Situation says what an active run is doing, or why it is not.
func (r runLine) Situation() string {
	switch {
	case r.JobState == store.Running:
		return cmp.Or(render.Plain(excerpt.Start(r.Progress.Activity, 200)), "A runner has taken it")
	case r.JobState == store.Finished:
		return "Its work is being checked and pushed"
	case r.JobState == store.Queued && len(r.Labels) > 0:
		return "Waiting for a runner with the labels " + strings.Join(r.Labels, ", ")
	case r.JobState == store.Queued:
		return "Waiting for a free runner"
	case r.WaitsForLayers():
		return "Waiting for the work that it is built on"
	}
	return "Waiting for an earlier run on this branch"
}

// Cause is Markdown.
func (r runLine) Cause() string { return render.Cause(r.Run) }

// Remedy is Markdown.
func (r runLine) Remedy() string { return render.RemedyFromPage(r.Run) }

// Detail is what the runner or the forge said of the stop.
func (r runLine) Detail() string {
	if r.Stop.Cause == run.CannotGoOn {
		return ""
	}
	return strings.TrimSpace(render.Plain(r.Stop.Detail))
}

// ShortDetail is as much of the detail as fits in a list.
func (r runLine) ShortDetail() string { return excerpt.Start(r.Detail(), 240) }

func (r runLine) Spent() job.Usage { return r.Usage.Add(r.Progress.Usage) }

func (r runLine) Took() time.Duration {
	if r.Active() {
		return time.Since(r.CreatedAt)
	}
	return r.EndedAt.Sub(r.CreatedAt)
}
