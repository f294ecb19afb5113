package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// ForgePull is a pull request as the forge has it now.
type ForgePull struct {
	forge.Pull
	Review forge.Review
}

// Summary is where a spec stands. Its titles and reasons are other people's text.
type Summary struct {
	Spec Folder `json:"spec"`
	// Headline reads "5/10 tasks, 2/3 PRs merged".
	Headline   string             `json:"headline"`
	Tasks      TaskCounts         `json:"tasks"`
	Phases     []PhaseCounts      `json:"phases"`
	InProgress []TaskState        `json:"inProgress"`
	Blockers   []TaskState        `json:"blockers"`
	Pulls      []PullSummary      `json:"pullRequests"`
	Worktrees  []Worktree         `json:"worktrees"`
	OpenOps    []Operation        `json:"openOperations"`
	LastActive time.Time          `json:"lastActive,omitzero"`
	LastCommit string             `json:"lastCommit,omitempty"`
	Next       Action             `json:"next"`
	Warnings   []document.Problem `json:"warnings"`
	Mission    *MissionSummary    `json:"mission,omitempty"`
}

// TaskCounts leaves skipped tasks, and optional ones that nobody began, out of Total.
type TaskCounts struct {
	Total      int `json:"total"`
	Completed  int `json:"completed"`
	InProgress int `json:"inProgress"`
	Blocked    int `json:"blocked"`
	Pending    int `json:"pending"`
	Skipped    int `json:"skipped"`
	Optional   int `json:"optional"`
}

// PhaseCounts is the progress of one phase.
type PhaseCounts struct {
	Phase string `json:"phase"`
	Title string `json:"title"`
	TaskCounts
}

// PullSummary has a Review and Draft only if the forge was asked.
type PullSummary struct {
	PullRequest
	// Link is how a comment refers to it: #7 or !7.
	Link   string       `json:"link"`
	Draft  bool         `json:"draft,omitempty"`
	Review forge.Review `json:"review,omitempty"`
}

func (p PullSummary) isOpen() bool { return p.Status == forge.Open }

// Action is what to do next. Text holds ids and links, but no one else's words.
type Action struct {
	Text string `json:"text"`
	// Command goes after "harness" or "/harness", if one does the job.
	Command string `json:"command,omitempty"`
}

// CountTasks counts a list by status.
func CountTasks(tasks []tasklist.Task) (counts TaskCounts) {
	for _, task := range tasks {
		counts.add(task)
	}
	return counts
}

func (c *TaskCounts) add(task tasklist.Task) {
	switch {
	case task.Status == tasklist.Skipped:
		c.Skipped++
		return
	case task.Status == tasklist.Completed:
		c.Completed++
	case task.Status == tasklist.InProgress:
		c.InProgress++
	case task.Status == tasklist.Blocked:
		c.Blocked++
	case task.Optional:
		c.Optional++
		return
	default:
		c.Pending++
	}
	c.Total++
}

// Summary lays the forge's pull requests, if any, over those recorded. It changes nothing.
func (s *Spec) Summary(onForge []ForgePull) Summary {
	state := s.State()
	summary := Summary{
		Spec: s.Folder, Phases: []PhaseCounts{}, InProgress: []TaskState{}, Blockers: []TaskState{},
		Pulls: summarisePulls(state.PullRequests, onForge), Worktrees: state.Worktrees, OpenOps: s.OpenOperations(),
		LastActive: state.LastActive, LastCommit: state.LastCommit, Warnings: append([]document.Problem{}, s.Warnings()...),
	}
	tasks, entries := s.list.Tasks, s.entries
	if len(tasks) == 0 { // then the state is all there is
		entries = s.orphans
		for _, entry := range entries {
			tasks = append(tasks, tasklist.Task{Status: entry.Status})
		}
	}
	for i, task := range tasks {
		summary.count(task, entries[i])
	}
	summary.Headline = fmt.Sprintf("%d/%d tasks%s", summary.Tasks.Completed, summary.Tasks.Total, summary.pullsHeadline())
	summary.Next = s.nextAction(summary)
	s.summariseMission(&summary)
	return summary
}

func (s *Summary) count(task tasklist.Task, entry TaskState) {
	s.Tasks.add(task)
	last := len(s.Phases) - 1
	if last < 0 || s.Phases[last].Phase != task.Phase || s.Phases[last].Title != task.PhaseTitle {
		s.Phases, last = append(s.Phases, PhaseCounts{Phase: task.Phase, Title: task.PhaseTitle}), last+1
	}
	s.Phases[last].add(task)
	if task.Status == tasklist.InProgress {
		s.InProgress = append(s.InProgress, entry)
	}
	if task.Status == tasklist.Blocked {
		s.Blockers = append(s.Blockers, entry)
	}
}

func summarisePulls(recorded []PullRequest, onForge []ForgePull) []PullSummary {
	var pulls []forge.Pull
	byNumber := map[int]ForgePull{}
	for _, pull := range onForge {
		pulls, byNumber[pull.Number] = append(pulls, pull.Pull), pull
	}
	summaries := []PullSummary{}
	for _, pull := range trackPulls(recorded, pulls) {
		now := byNumber[pull.Number]
		pull.DependsOn = append([]int{}, pull.DependsOn...)
		summaries = append(summaries, PullSummary{PullRequest: pull, Link: cmp.Or(now.Link, pull.link()), Draft: now.Draft, Review: now.Review})
	}
	slices.SortFunc(summaries, func(a, b PullSummary) int { return a.Number - b.Number })
	return summaries
}

func (p PullRequest) link() string {
	if strings.Contains(p.URL, "/merge_requests/") {
		return fmt.Sprintf("!%d", p.Number)
	}
	return fmt.Sprintf("#%d", p.Number)
}

// pullsHeadline does not count pull requests that were closed without a merge.
func (s *Summary) pullsHeadline() string {
	states := map[forge.PullState]int{}
	for _, pull := range s.Pulls {
		states[pull.Status]++
	}
	var parts []string
	if total := states[forge.Merged] + states[forge.Open]; total > 0 {
		parts = append(parts, fmt.Sprintf("%d/%d PRs merged", states[forge.Merged], total))
	}
	if states[Unknown] > 0 {
		parts = append(parts, english.Plural(states[Unknown], "PR", "PRs")+" of unknown status")
	}
	return ", " + cmp.Or(strings.Join(parts, ", "), "no PRs")
}

// nextAction puts what is broken before what waits, and that before new work.
func (s *Spec) nextAction(summary Summary) Action {
	open := slicesx.Filter(summary.Pulls, PullSummary.isOpen)
	rejected := slices.IndexFunc(open, func(p PullSummary) bool { return p.Review == forge.ChangesRequested })
	mergeable := slices.IndexFunc(open, func(p PullSummary) bool {
		waits := slices.ContainsFunc(open, func(other PullSummary) bool { return slices.Contains(p.DependsOn, other.Number) })
		return p.Review == forge.Approved && !p.Draft && !waits
	})
	next, hasNext := s.list.Next()
	switch {
	case len(summary.OpenOps) > 0:
		return Action{Text: "An operation was left open. Finish or undo it in a checkout, with harness recover."}
	case len(summary.Blockers) > 0 && len(s.list.Tasks) > 0:
		id := summary.Blockers[0].ID
		return Action{Text: "Clear what blocks " + id + ", then run it again.", Command: "run " + id}
	case rejected >= 0:
		return Action{Text: "Make the changes requested on " + open[rejected].Link + "."}
	case mergeable >= 0:
		return Action{Text: "Merge " + open[mergeable].Link + ", which is approved."}
	case len(s.list.Tasks) == 0 && s.isPlan:
		return Action{Text: "Write the tasks as checkboxes."}
	case !s.hasList && s.foreignList() != "":
		return Action{Text: "Rewrite " + s.foreignList() + " as " + TasksFile + ": " + tasklist.Formats + "."}
	case len(s.list.Tasks) == 0:
		return Action{Text: "Write the tasks in " + TasksFile + "."}
	case len(summary.InProgress) > 0:
		id := summary.InProgress[0].ID
		return Action{Text: "Go on with " + id + ".", Command: "run " + id}
	case hasNext:
		id := s.list.Tasks[next].ID
		return Action{Text: "Start " + id + ".", Command: "run " + id}
	case len(open) > 0 && open[0].Draft:
		return Action{Text: "Mark " + open[0].Link + " as ready for review."}
	case len(open) > 0:
		return Action{Text: "Get " + open[0].Link + " reviewed and merged."}
	}
	return Action{Text: "Nothing: every task is done."}
}
