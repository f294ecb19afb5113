package spec

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// maxReasonBytes keeps the output of a failed command from swelling the files.
const maxReasonBytes = 2000

// reconcile gives each task its entry, and both the status that they come to.
// A checkbox has the last word on whether its task is done.
func (s *Spec) reconcile() {
	tasks := s.list.Tasks
	labels := slicesx.Map(tasks, tasklist.Task.Label)
	recorded := stateLabels(s.loaded.Tasks)
	if s.list.NamesByPlace() {
		labels, recorded = tasklist.Reanchored(labels), tasklist.Reanchored(recorded)
	}
	s.entries = make([]TaskState, len(tasks))
	matched := make([]bool, len(s.loaded.Tasks))
	for i, j := range tasklist.Match(labels, recorded, tasklist.AnyTitle) {
		task, entry := &tasks[i], &s.entries[i]
		if j >= 0 {
			*entry, matched[j] = s.loaded.Tasks[j], true
		}
		reopened := task.HasBox() && entry.Status == tasklist.Completed
		if j >= 0 && !task.Status.Finished() && entry.Status != tasklist.Pending && !reopened {
			task.Status = entry.Status
		}
		entry.ID, entry.Title = task.ID, task.Title
		if task.Status != tasklist.Skipped {
			entry.set(task.Status)
		} else if j >= 0 && entry.Status != tasklist.Completed {
			entry.set(tasklist.Pending)
		}
	}
	for j, entry := range s.loaded.Tasks {
		if !matched[j] && (len(tasks) == 0 || entry.Status != tasklist.Pending || entry.AssignedTo != "" || entry.Unknown != nil) {
			s.orphans = append(s.orphans, entry)
		}
	}
}

func stateLabels(entries []TaskState) []tasklist.Label {
	return slicesx.Map(entries, func(entry TaskState) tasklist.Label { return tasklist.Label{ID: entry.ID, Title: entry.Title} })
}

// set drops the fields that do not go with a new status.
func (t *TaskState) set(status tasklist.Status) {
	if t.Status == status {
		return
	}
	t.Status, t.BlockedReason, t.CompletedAt = status, "", time.Time{}
	if status == tasklist.Pending {
		t.StartedAt = time.Time{}
	}
}

// State returns state.yaml as it would be written now. It lists every task
// but the skipped ones, for which the file has no word.
func (s *Spec) State() State {
	state := s.state
	state.Tasks = uniqueTasks(slices.DeleteFunc(slices.Concat(s.entries, s.orphans), func(t TaskState) bool { return t.Status == "" }))
	state.Worktrees = append([]Worktree{}, state.Worktrees...)
	state.PullRequests = append([]PullRequest{}, state.PullRequests...)
	for i := range state.PullRequests {
		state.PullRequests[i].DependsOn = append([]int{}, state.PullRequests[i].DependsOn...)
	}
	return state
}

// uniqueTasks keeps the first entry of each id.
func uniqueTasks(entries []TaskState) []TaskState {
	return slicesx.UniqueBy(entries, func(t TaskState) string { return t.ID })
}

// Start moves a pending or blocked task to in_progress. One in progress resumes.
func (s *Spec) Start(id, assignedTo string, at time.Time) error {
	i, err := s.move(id, tasklist.InProgress, at, tasklist.Pending, tasklist.Blocked)
	if err != nil {
		return err
	}
	entry := &s.entries[i]
	entry.AssignedTo, entry.StartedAt = assignedTo, cmp.Or(entry.StartedAt, stamp(at))
	return nil
}

// Block moves a task in progress to blocked, or gives a blocked one a new reason.
func (s *Spec) Block(id, reason string, at time.Time) error {
	i, err := s.move(id, tasklist.Blocked, at, tasklist.InProgress)
	if err == nil {
		s.entries[i].BlockedReason = cmp.Or(excerpt.Start(strings.TrimSpace(reason), maxReasonBytes), "no reason was given")
	}
	return err
}

// Complete ticks a task in progress, and is safe to repeat. With its last part,
// a task that has parts is complete too.
func (s *Spec) Complete(id string, at time.Time) error {
	i, err := s.move(id, tasklist.Completed, at, tasklist.InProgress)
	if err == nil {
		s.complete(i, at)
	}
	return err
}

// MarkDone ticks a task, and its open parts, on a person's word.
func (s *Spec) MarkDone(id string, at time.Time) error {
	i, err := s.find(id)
	if err == nil && (s.list.Tasks[i].Status != tasklist.Completed || s.list.HasWork(i)) {
		s.markDone(i, at)
	}
	return err
}

func (s *Spec) markDone(i int, at time.Time) {
	for _, part := range s.list.OpenParts(i) {
		s.markDone(part, at)
	}
	s.complete(i, at)
}

func (s *Spec) complete(i int, at time.Time) {
	s.list.Tick(i)
	s.Touch(at)
	entry := &s.entries[i]
	entry.set(tasklist.Completed)
	entry.StartedAt, entry.CompletedAt = cmp.Or(entry.StartedAt, stamp(at)), cmp.Or(entry.CompletedAt, stamp(at))
	parent, ok := s.list.Parent(i)
	for ok && s.list.Tasks[parent].Status == tasklist.Completed { // it was ticked before its parts
		parent, ok = s.list.Parent(parent)
	}
	if ok && !s.list.Tasks[parent].Status.Finished() && len(s.list.OpenParts(parent)) == 0 {
		s.complete(parent, at)
	}
}

// move changes a task's status, if it has one of those in from, or already the new one.
func (s *Spec) move(id string, to tasklist.Status, at time.Time, from ...tasklist.Status) (int, error) {
	i, err := s.find(id)
	if err != nil {
		return 0, err
	}
	task := &s.list.Tasks[i]
	if task.Status != to && !slices.Contains(from, task.Status) {
		return 0, refusal.Errorf("%s (%s:%d) is %s. Only a task that is %s can become %s.",
			task.ID, s.list.File, task.Line, task.Status, document.Choices(from), to)
	}
	task.Status = to
	s.entries[i].set(to)
	s.Touch(at)
	return i, nil
}

// Touch moves lastActive forward. Every method that takes a time calls it.
func (s *Spec) Touch(at time.Time) {
	s.state.LastActive = later(s.state.LastActive, stamp(at))
}

// SetLastCommit records the newest commit of work, on which progress is then committed.
func (s *Spec) SetLastCommit(commit string) {
	s.state.LastCommit = commit
}

// AddWorktree records a worktree, in place of any other with its path.
func (s *Spec) AddWorktree(worktree Worktree) error {
	if !absolutePath.MatchString(worktree.Path) || worktree.Branch == "" {
		return refusal.Errorf("A worktree needs a branch and an absolute path, which %s is not.", document.Quote(worktree.Path))
	}
	worktree.CreatedAt = stamp(worktree.CreatedAt)
	worktree.LastAccessed = later(worktree.CreatedAt, stamp(worktree.LastAccessed))
	s.RemoveWorktree(worktree.Path, worktree.LastAccessed)
	s.state.Worktrees = append(s.state.Worktrees, worktree)
	return nil
}

// AccessWorktree moves a recorded worktree's lastAccessed forward.
func (s *Spec) AccessWorktree(path string, at time.Time) {
	for i := range s.state.Worktrees {
		if worktree := &s.state.Worktrees[i]; worktree.Path == path {
			worktree.LastAccessed = later(worktree.LastAccessed, stamp(at))
		}
	}
}

// RemoveWorktree forgets a worktree, if it was recorded.
func (s *Spec) RemoveWorktree(path string, at time.Time) {
	s.state.Worktrees = slices.DeleteFunc(s.state.Worktrees, func(w Worktree) bool { return w.Path == path })
	s.Touch(at)
}
