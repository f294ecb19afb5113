package run

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// Phase is tasks that are verified and published together.
type Phase struct {
	Name  string `json:"name,omitempty"`
	Tasks []Task `json:"tasks"`

	Verify   job.Verification `json:"verify,omitzero"`
	Verdict  string           `json:"verdict,omitempty"`
	Sessions []Session        `json:"sessions,omitempty"`
	Diff     *Diff            `json:"diff,omitempty"`
	// Omitted names files that its agents left, and that no commit has.
	Omitted []string `json:"omitted,omitempty"`

	// Declared is why its agents changed old tests. ChangedTests has those that it was published with, if it needs them.
	Declared     *job.Declaration `json:"declared,omitempty"`
	ChangedTests []ChangedTest    `json:"changedTests,omitempty"`
	// Joined names the later phases that it has taken in, since its tests had to fail without
	// them. AwaitsLater is set if it needs one more, which nobody has asked for yet.
	Joined      []string `json:"joined,omitempty"`
	AwaitsLater bool     `json:"awaitsLater,omitempty"`

	Published bool     `json:"published,omitempty"`
	Commits   []Commit `json:"commits,omitempty"`
}

// Task is one task of a phase, with what became of it.
type Task struct {
	job.TaskResult
	Title string `json:"title"`
	// Anchor helps to find it again in a list that has no ids.
	Anchor tasklist.Anchor `json:"anchor,omitzero"`
	// Paths are some of those that its commits changed. While one of them differs from the branch, its work is there.
	Paths []string `json:"paths,omitempty"`
	// Withheld has the version that it gave each protected path, which was left out.
	Withheld map[string]string `json:"withheld,omitempty"`
	// Renumbered is its id in the task list, if that is no longer ID. Unlisted means that the list no longer has it.
	Renumbered string `json:"renumbered,omitempty"`
	Unlisted   bool   `json:"unlisted,omitempty"`
}

// Label is what finds it in a version of its list.
func (t Task) Label() tasklist.Label {
	return tasklist.Label{ID: t.ID, Title: t.Title, Anchor: t.Anchor}
}

// Key is the same for one task in two runs. It is the id, unless that is only a place in the list.
func (t Task) Key() tasklist.Label {
	switch {
	case t.Anchor.Recurs:
		return tasklist.Label{Title: t.Title, Anchor: tasklist.Anchor{Under: t.Anchor.Under}}
	case t.Anchor != tasklist.Anchor{}:
		return tasklist.Label{Title: t.Title}
	}
	return tasklist.Label{ID: t.ID}
}

// Reopen has the task done again, since its work is not all there.
func (t *Task) Reopen() { t.Outcome = job.Unfinished }

// Finished reports whether the agent is through with it.
func (t Task) Finished() bool { return t.Outcome == job.Changed || t.Outcome == job.NoChangeNeeded }

// Restart forgets what became of the phase's tasks, whose work is gone.
func (p *Phase) Restart() {
	p.Declared = nil
	for i, task := range p.Tasks {
		p.Tasks[i].TaskResult, p.Tasks[i].Paths = job.TaskResult{ID: task.ID}, nil
	}
}

// Forget makes the tasks of a job unfinished, since their work never arrived.
func (p *Phase) Forget(lost []job.Task) {
	for i, task := range p.Tasks {
		if task.Outcome == job.Changed && slices.ContainsFunc(lost, func(t job.Task) bool { return t.ID == task.ID }) {
			p.Tasks[i].Reopen()
		}
	}
}

// With returns the phase's tasks, brought up to date by results.
func (p *Phase) With(results []job.TaskResult) []Task {
	tasks := append([]Task(nil), p.Tasks...)
	for _, result := range results {
		for i := range tasks {
			if tasks[i].ID == result.ID && !tasks[i].Unlisted {
				tasks[i].TaskResult = result
			}
		}
	}
	return tasks
}

// maxDiffFiles bounds the files that a phase's record names.
const maxDiffFiles = 100

// Diff sums up what a phase's work changed.
type Diff struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Listed are the first of the files.
	Listed []git.FileStat `json:"listed"`
}

// DiffOf returns nil if no file changed.
func DiffOf(files []git.FileStat) *Diff {
	if len(files) == 0 {
		return nil
	}
	diff := &Diff{Files: len(files), Listed: files[:min(len(files), maxDiffFiles)]}
	for _, file := range files {
		diff.Added += file.Added
		diff.Removed += file.Removed
	}
	return diff
}

// ChangedTest is a file of the old tests that a phase had to change, with its versions before and after.
type ChangedTest struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// TestNotes is how far pull requests have been told that they hold a run's changed tests.
type TestNotes struct {
	// Holder is the pull request that the run's own was merged into, if it was.
	Holder int `json:"holder,omitempty"`
	// Seen has the head at which each pull request's note was last made right.
	Seen  map[int]string `json:"seen,omitempty"`
	Ended bool           `json:"ended,omitempty"`
}

// NotesChangedTests reports whether an open pull request may hold tests that the run changed.
func (r *Run) NotesChangedTests() bool {
	return !r.TestNotes.Ended && slices.ContainsFunc(r.Phases, func(p Phase) bool { return p.Published && p.ChangedTests != nil })
}
