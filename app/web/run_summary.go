package web

import (
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
)

// summaryOf keeps a run's progress and result, and none of what people, agents and checks said.
// It names what it keeps, so that a new field of a run is not public by oversight.
func summaryOf(entry store.RunEntry) store.RunEntry {
	r := entry.Run
	entry.Run = &run.Run{ID: r.ID, Key: r.Key, Kind: r.Kind, ReadOnly: r.ReadOnly, Pull: r.Pull, Layer: r.Layer, Subject: r.Subject, Request: run.Request{Agent: r.Request.Agent},
		State: r.State, Job: r.Job, Usage: r.Usage, Limits: r.Limits, CreatedAt: r.CreatedAt, EndedAt: r.EndedAt, Reported: r.Reported}
	if r.Stop != nil {
		entry.Stop = &job.Stop{Cause: r.Stop.Cause}
	}
	for _, phase := range r.Phases {
		entry.Phases = append(entry.Phases, phaseSummary(phase))
	}
	progress := job.Progress{Usage: entry.Progress.Usage}
	for _, task := range entry.Progress.Tasks {
		progress.Tasks = append(progress.Tasks, job.TaskResult{ID: task.ID, Outcome: task.Outcome})
	}
	entry.Progress = progress
	return entry
}

func phaseSummary(phase run.Phase) run.Phase {
	// The verdict stays whole but for its output and the agent's words: with a reservation left out, it would claim too much.
	summary := run.Phase{Name: phase.Name, Verify: phase.Verify, Sessions: phase.Sessions, Published: phase.Published, Commits: phase.Commits}
	summary.Verify.Output, summary.Verify.Reason = "", ""
	if phase.Published {
		summary.Diff = phase.Diff
	}
	for _, task := range phase.Tasks {
		summary.Tasks = append(summary.Tasks, run.Task{TaskResult: job.TaskResult{ID: task.ID, Outcome: task.Outcome}, Title: task.Title})
	}
	return summary
}

// summarise leaves of a job's stages their names, times and outcomes. The last stands for the activity.
func (p *runPage) summarise() {
	p.LogEnd, p.LogSize, p.RecordingSize = "", "", ""
	for i, s := range p.Stages {
		p.Stages[i] = &stage{Title: s.Title, Tone: s.Tone, Began: s.Began, Took: s.Took}
		if s.Tone == busy {
			p.Progress.Activity = s.Title
		}
	}
}
