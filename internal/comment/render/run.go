package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// maxChecklist bounds a run's checklist. Past it, only the current phase lists its tasks.
const maxChecklist = 60

// Wording is what one kind of run says differently. Its zero value is the usual.
type Wording struct {
	// Result is all that the comment of a run that is done says above its footer, unless it is empty.
	Result      func(*run.Run) string
	NoChecklist bool
	// PullTitle and PullBody are those of the pull request that it opens. The body follows the agent's summary, and must hold RunMarker.
	PullTitle, PullBody func(*run.Run) string
}

// Describe words the pull request that a run opens.
func (w Wording) Describe(r *run.Run, parent forge.Pull, template string) (title, body string) {
	title, body = PullTitle(r), PullBody(r)
	if w.PullTitle != nil {
		title = w.PullTitle(r)
	}
	if w.PullBody != nil {
		body = w.PullBody(r)
	}
	return title, Paragraphs(dependsOn(r, parent), testsNote(r), agentsSummary(r, template), body)
}

// RunStatus is how an active run stands.
type RunStatus struct {
	Wording Wording
	// RunsAhead are on the same branch, and JobsAhead wait for a runner.
	RunsAhead, JobsAhead int
	Labels               []string
	Running              bool
	Progress             job.Progress
	// ShortOfDisk is why no runner takes the job.
	ShortOfDisk bool
	// Site is the server's public address, if it has one.
	Site string
	// Delay is why the server keeps failing to take the run further.
	Delay error
}

// Run is the one comment that follows a run.
func Run(r *run.Run, status RunStatus) string {
	if result := status.Wording.Result; result != nil && r.State == run.Done && result(r) != "" {
		return Paragraphs(result(r), steers(r, status), footer(r, status))
	}
	parts := []string{"### " + headline(r, status), situation(r, status), r.Notice, checklist(r, status), r.Account, steers(r, status), placement(r), pushedCommits(r)}
	if r.Stop != nil {
		parts = append(parts, protectedPatch(r))
	}
	if r.State != run.Active && status.Delay != nil {
		parts = append(parts, Delayed("Its last write to the forge", status.Delay))
	} else if r.Stop != nil {
		parts = append(parts, Remedy(r))
	}
	return Paragraphs(append(parts, footer(r, status))...)
}

// endings begin the headline of a run or a stack that has ended.
var endings = map[run.State]string{run.Done: "✅ Done: ", run.Blocked: "🛑 Blocked: ", run.Cancelled: "⏹️ Cancelled: "}

func headline(r *run.Run, status RunStatus) string {
	ids := slicesx.Map(r.Tasks(), func(task run.Task) string { return Code(task.ID) })
	what := strings.Join(ids, ", ")
	if len(ids) == 0 || len(ids) > 4 {
		what = english.Plural(len(ids), "task", "")
	}
	what = cmp.Or(r.Subject, what)
	switch {
	case endings[r.State] != "":
		return endings[r.State] + what
	case status.Running:
		return "⚙️ Working on " + what
	}
	return "⏳ Queued: " + what
}

func situation(r *run.Run, status RunStatus) string {
	switch {
	case r.Stop != nil:
		return explainStop(r)
	case r.State == run.Done:
		return ""
	case status.Delay != nil:
		return Delayed("This run", status.Delay)
	case status.RunsAhead > 0:
		return "It waits for " + english.Plural(status.RunsAhead, "earlier run", "") + " on this branch."
	case status.Running && status.Progress.Activity != "":
		return "Now: " + Code(status.Progress.Activity)
	case status.Running:
		return "A runner has taken it."
	case status.ShortOfDisk:
		return "It waits because the server, or each runner that could take it, is short of disk. It begins by itself once the operator has made room."
	case status.Labels != nil:
		return fmt.Sprintf("It is number %d in the queue, and needs a runner with the labels %s.", status.JobsAhead+1, Code(strings.Join(status.Labels, ", ")))
	}
	return fmt.Sprintf("It is number %d in the queue for a runner.", status.JobsAhead+1)
}

func checklist(r *run.Run, status RunStatus) string {
	if status.Wording.NoChecklist {
		return ""
	} else if r.Request.Plan != "" {
		return featureChecklist(r, status)
	}
	total := len(r.Tasks())
	var parts []string
	for i := range r.Phases {
		phase := &r.Phases[i]
		tasks := phase.Tasks
		if phase == r.Current() {
			tasks = phase.With(status.Progress.Tasks)
		}
		if len(r.Phases) > 1 && phase.Name != "" {
			parts = append(parts, Code(phase.Name))
		}
		if total > maxChecklist && phase != r.Current() {
			parts = append(parts, "- "+checkbox(phase.Published)+english.Plural(len(tasks), "task", ""))
		} else {
			parts = append(parts, Bullets(tasks, func(task run.Task) string { return mediumOf(r).taskLine(task, phase.Published, r.State) }))
		}
		onlyAnswered := r.Request.Repair != nil && len(phase.Commits) == 0
		if phase.Published && len(tasks) > 0 && !onlyAnswered {
			parts = append(parts, verifiedNote(r, phase))
		} else {
			parts = append(parts, omittedNote(phase))
		}
	}
	return Paragraphs(parts...)
}

func checkbox(ticked bool) string {
	if ticked {
		return "[x] "
	}
	return "[ ] "
}

func (m Medium) taskLine(task run.Task, published bool, state run.State) string {
	line := checkbox(published && !task.Unlisted) + Code(task.ID+" "+task.Title)
	if task.Renumbered != "" {
		line += " · now " + Code(task.Renumbered)
	}
	switch {
	case task.Unlisted:
		return line + " · no longer in the task list, so no box was ticked"
	case task.Outcome == job.NoChangeNeeded && task.Reason == "":
		return line + " · no change needed"
	case task.Outcome == job.NoChangeNeeded:
		return line + " · no change needed: " + m.phrase(task.Reason)
	case published || task.Outcome == "":
		return line
	case task.Finished():
		return line + " · written, not yet accepted"
	case state == run.Active:
		return line + " · in progress"
	}
	return line + " · unfinished"
}

func pushedCommits(r *run.Run) string {
	commits := pushedBy(r)
	heading := "Commits:"
	if r.Layer != nil {
		heading = "Commits in " + r.Pull.Link + ", which is aimed at " + Code(r.Pull.Base) + ":"
	}
	switch {
	case r.ReadOnly:
		return ""
	case commits != nil:
		return Paragraphs(heading, Bullets(commits, func(c run.Commit) string { return Short(c.ID) + " " + Code(c.Subject) }))
	case r.State == run.Done:
		return "Nothing was left to do."
	case r.Stop != nil && r.Unopened():
		return "No pull request was opened."
	case r.Stop != nil && r.Layer != nil:
		return "Nothing was added to " + r.Pull.Link + "."
	case r.Stop != nil:
		return "Nothing was added to this branch."
	}
	return ""
}

func footer(r *run.Run, status RunStatus) string {
	facts := []string{"Run " + Code(r.ID), Code(r.Request.Agent)}
	if r.State != run.Active {
		facts = append(facts, r.EndedAt.Sub(r.CreatedAt).Round(time.Second).String())
	}
	usage := r.Usage.Add(status.Progress.Usage)
	if usage.Tokens > 0 {
		facts = append(facts, humanize.Comma(usage.Tokens)+" tokens")
	}
	if usage.Dollars > 0 {
		facts = append(facts, fmt.Sprintf("$%.2f", max(usage.Dollars, 0.01)))
	}
	if r.State == run.Active {
		facts = append(facts, "`/harness cancel` stops it")
	}
	return Paragraphs(Paragraphs(r.Notes...), unfetchedNote(r.Unfetched), strings.Join(facts, " · ")+pageLink(r, status))
}

// RunsPath is the route of runs' pages, up to the key.
const RunsPath = "/runs/"

// pageLink leads to a run's page, if the server has a public address.
func pageLink(r *run.Run, status RunStatus) string {
	if status.Site == "" || r.Key == "" {
		return ""
	}
	label := "details"
	if r.State == run.Active {
		label = "watch it live"
	}
	return " · [" + label + "](" + status.Site + RunsPath + r.Key + ")"
}
