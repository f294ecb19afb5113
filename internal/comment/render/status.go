package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// Status says where a spec stands, for someone who has been away.
func Status(s spec.Summary, active []*run.Run) string {
	parts := []string{fmt.Sprintf("### %s: %s", Code(s.Spec.Name), s.Headline)}
	if s.Mission != nil {
		parts = append(parts, "For "+Code(s.Mission.Objective))
	}
	if len(s.Phases) > 1 {
		parts = append(parts, Bullets(s.Phases, func(p spec.PhaseCounts) string {
			return fmt.Sprintf("%s%s %d/%d", checkbox(p.Completed == p.Total), Code(p.Title), p.Completed, p.Total)
		}))
	}
	task := func(t spec.TaskState) string { return Code(t.ID + " " + t.Title) }
	parts = append(parts,
		section("Blocked", s.Blockers, func(t spec.TaskState) string { return task(t) + ": " + Code(t.BlockedReason) }),
		section("In progress", s.InProgress, task),
		section("Runs", active, func(r *run.Run) string { return headline(r, RunStatus{Running: r.Job != ""}) }),
		section("Pull requests", s.Pulls, pullLine),
		warnings(s.Warnings))
	next := "**Next:** " + s.Next.Text
	if id, ok := strings.CutPrefix(s.Next.Command, "run "); ok { // an id such as GH-12 would be a reference
		next = strings.Replace(next, " "+id, " "+Code(id), 1)
	}
	if active != nil {
		next = "**Next:** wait for the run to end."
	} else if s.Next.Command != "" {
		next += " " + Code("/harness "+s.Next.Command)
	}
	return Paragraphs(append(parts, next)...)
}

func section[T any](title string, items []T, show func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	return Paragraphs("**"+title+"**", Bullets(items, show))
}

func pullLine(p spec.PullSummary) string {
	state := []string{string(p.Status)}
	if p.Draft {
		state = append(state, "draft")
	}
	if p.Status == forge.Open && p.Review != "" {
		state = append(state, string(p.Review))
	}
	return fmt.Sprintf("%s %s · %s", p.Link, Code(p.Title), strings.Join(state, ", "))
}

// Recorded answers a command that commits progress. With no commit, it says unchanged.
func Recorded(commit *git.Commit, unchanged string) string {
	if commit == nil {
		return unchanged
	}
	return "Pushed " + Short(commit.ID) + " " + Code(commit.Subject()) + "."
}

// NothingToRun answers a request for tasks that are all done, skipped or optional.
func NothingToRun(selection tasklist.Selection, problems []document.Problem) string {
	var again string
	if slices.ContainsFunc(selection.PassedOver, func(t tasklist.Task) bool { return t.Status == tasklist.Completed }) {
		again = "Add `--again` to have a completed task done again."
	}
	return Paragraphs("There is nothing to run.", Bullets(selection.PassedOver, func(t tasklist.Task) string {
		return Code(t.ID) + " is " + whyPassedOver(t)
	}), again, looseBoxes(selection.Loose), warnings(problems))
}

const (
	optional       = "optional, and runs when named by its id"
	insideOptional = "part of a skipped or optional task, and runs when named by its id"
)

func whyPassedOver(t tasklist.Task) string {
	switch {
	case t.Status.Finished():
		return string(t.Status)
	case t.Optional:
		return optional
	}
	return insideOptional
}

// passedOver has a line for each reason. Work that is left undone comes first.
func passedOver(tasks []tasklist.Task) string {
	const mostUndone, mostCompleted = 100, 10
	ids := map[string][]string{}
	for _, task := range tasks {
		ids[whyPassedOver(task)] = append(ids[whyPassedOver(task)], Code(task.ID))
	}
	reasons := slices.DeleteFunc([]string{optional, string(tasklist.Skipped), insideOptional, string(tasklist.Completed)}, func(why string) bool { return ids[why] == nil })
	return section("Passed over", reasons, func(why string) string {
		if why == string(tasklist.Completed) {
			return document.UpTo(mostCompleted, ids[why]) + ": " + why
		}
		return document.UpTo(mostUndone, ids[why]) + ": " + why
	})
}

func looseBoxes(lines []int) string {
	const most = 30
	numbers := slicesx.Map(lines, strconv.Itoa)
	if numbers == nil {
		return ""
	}
	return fmt.Sprintf("No run does the open %s on %s %s of the list, outside all unfinished tasks.",
		english.PluralWord(len(lines), "checkbox", "checkboxes"), english.PluralWord(len(lines), "line", ""), document.UpTo(most, numbers))
}

// RunNotice says what a run had to pass over in the repository's files.
func RunNotice(configErr error, selection tasklist.Selection, problems []document.Problem) string {
	var defaults string
	if configErr != nil {
		defaults = "The defaults apply: " + Code(configErr.Error())
	}
	// As a quote, its list does not run on into the run's checklist.
	var quoted strings.Builder
	for line := range strings.Lines(Paragraphs(defaults, passedOver(selection.PassedOver), looseBoxes(selection.Loose), warnings(problems))) {
		quoted.WriteString("> " + line)
	}
	return quoted.String()
}

func warnings(problems []document.Problem) string {
	return section("Warnings", problems, func(p document.Problem) string { return Code(p.String()) })
}

// PushRefused answers a command whose commit the forge would not take.
func PushRefused(refused *git.RefusedError) string {
	return Paragraphs(causes[run.PushRefused], Block(refused.Output))
}
