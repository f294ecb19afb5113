package kinds

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// maxLater bounds the tasks that an agent is told are still to come.
const maxLater = 10

// laterPhases lists the open tasks that follow a phase's in their list. A mission has none: each of its features must pass alone.
func laterPhases(s *spec.Spec, phase *run.Phase) []run.Phase {
	open, err := s.Select("all", true)
	if s.Mission() != nil || err != nil { // without a list of them, a failing check is one to repair
		return nil
	}
	earlier, all := map[string]bool{}, s.Tasks()
	for i, task := range slices.Backward(all) {
		if slices.ContainsFunc(phase.Tasks, func(own run.Task) bool { return own.ID == task.ID }) {
			for _, task := range all[:i+1] {
				earlier[task.ID] = true
			}
			break
		}
	}
	for i := range open.Phases {
		open.Phases[i].Tasks = slices.DeleteFunc(slices.Clone(open.Phases[i].Tasks), func(task tasklist.Task) bool { return earlier[task.ID] })
	}
	open.Phases = slices.DeleteFunc(open.Phases, func(p tasklist.Phase) bool { return len(p.Tasks) == 0 })
	return TaskPhases(open)
}

// joinAwaited is for the retry of a run that ended with its tests failing, as they should.
func joinAwaited(s *spec.Spec, phase *run.Phase) {
	if !phase.AwaitsLater {
		return
	}
	if later := laterPhases(s, phase); later != nil {
		phase.Join(later[0])
	}
}

// expectFailure tells a job of the tasks that its tests may be waiting for.
func expectFailure(j *job.Job, s *spec.Spec, phase *run.Phase, tasks []tasklist.Task) {
	if len(j.Verify) == 0 || len(tasks) == 0 {
		return
	}
	for _, later := range laterPhases(s, phase) {
		for _, task := range later.Tasks[:min(len(later.Tasks), maxLater-len(j.Later))] {
			j.Later = append(j.Later, render.Subject(task.ID+": "+task.Title))
		}
	}
	j.MustFail = j.Later != nil && tasks[len(tasks)-1].MustFail
}
