package kinds

import (
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// locate finds a run's tasks in a list that may have been renumbered or reworded since. One that is gone is nil.
func locate(s *spec.Spec, planned []run.Task, sameTask func(title, other string) bool) []*tasklist.Task {
	all := s.Tasks()
	sought, there := slicesx.Map(planned, run.Task.Label), slicesx.Map(all, tasklist.Task.Label)
	found := make([]*tasklist.Task, len(planned))
	for i, at := range tasklist.Match(sought, there, sameTask) {
		if at >= 0 {
			found[i] = &all[at]
		}
	}
	return found
}

// AssumeDone ticks, in memory, the tasks that a run is to do. One that has left the list is that run's concern.
func AssumeDone(s *spec.Spec, r *run.Run) {
	for _, phase := range r.Phases {
		for _, task := range locate(s, phase.Tasks, tasklist.AnyTitle) {
			if task != nil {
				_ = s.MarkDone(task.ID, r.CreatedAt) // it fails for an id that is doubled, which no run can take
			}
		}
	}
}

// followList gives a phase's tasks the ids and titles that they have now. An open
// task may have been rewritten in full, as people do to unblock it. Finished work
// does not count for such a task.
func followList(s *spec.Spec, phase *run.Phase) error {
	if err := s.RequireList(); err != nil {
		return err
	}
	for i, task := range locate(s, phase.Tasks, tasklist.AnyTitle) {
		planned := &phase.Tasks[i]
		planned.Renumbered, planned.Unlisted = "", false
		switch {
		case task != nil && (!planned.Finished() || tasklist.Reworded(planned.Title, task.Title)):
			planned.ID, planned.Title, planned.Anchor = task.ID, task.Title, task.Anchor
		case planned.Finished():
			planned.Unlisted = true
		default:
			return refusal.Errorf("The task list no longer has %s, %s.", planned.ID, document.Quote(planned.Title))
		}
	}
	return nil
}
