package summary

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// version is a spec as one branch has it.
type version struct {
	Spec
	tasks []tasklist.Task
}

// advance ranks the statuses that two branches may give one task.
var advance = map[tasklist.Status]int{tasklist.Pending: 0, tasklist.Blocked: 1, tasklist.InProgress: 2, tasklist.Skipped: 3, tasklist.Completed: 4}

// combine takes the version that has come furthest, the first of equals, and adds what the others have done.
func combine(versions []version) Spec {
	furthest := versions[0]
	for _, v := range versions {
		if v.Counts.Completed > furthest.Counts.Completed || furthest.Counts.Total == 0 && v.Counts.Total > 0 {
			furthest = v
		}
	}
	combined, tasks := furthest.Spec, slices.Clone(furthest.tasks)
	for _, other := range versions {
		var added bool
		tasks, added = withProgressOf(other.tasks, tasks)
		if added {
			combined.Others, combined.Counts = append(combined.Others, other.Branch), spec.CountTasks(tasks)
		}
	}
	combined.Phases = phasesOf(tasks[:min(len(tasks), maxTasks)])
	return combined
}

// withProgressOf changes ours. A task that only the other list has counts once it is begun, and follows its neighbour there.
func withProgressOf(theirs, ours []tasklist.Task) (tasks []tasklist.Task, added bool) {
	before, next := map[int][]tasklist.Task{}, 0
	for i, match := range tasklist.Match(slicesx.Map(theirs, tasklist.Task.Label), slicesx.Map(ours, tasklist.Task.Label), tasklist.Reworded) {
		status := theirs[i].Status
		switch {
		case match >= 0:
			next = match + 1
			if advance[status] > advance[ours[match].Status] {
				ours[match].Status, added = status, true
			}
		case status != tasklist.Pending && status != tasklist.Skipped:
			before[next], added = append(before[next], theirs[i]), true
		}
	}
	for i, task := range ours {
		tasks = append(append(tasks, before[i]...), task)
	}
	return append(tasks, before[len(ours)]...), added
}

func phasesOf(tasks []tasklist.Task) (phases []Phase) {
	for i, task := range tasks {
		if i == 0 || task.PhaseTitle != tasks[i-1].PhaseTitle {
			phases = append(phases, Phase{Title: excerpt.Line(task.PhaseTitle, maxTitle)})
		}
		phase := &phases[len(phases)-1]
		phase.Tasks = append(phase.Tasks, Task{ID: task.ID, Title: excerpt.Line(task.Title, maxTitle), Status: task.Status})
	}
	return phases
}
