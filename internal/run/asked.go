package run

import (
	"cmp"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Issue is the issue on which a run was asked for. Title and Text are as a writer vouched for them, and empty if none has.
type Issue struct {
	Number int    `json:"number"`
	Title  string `json:"title,omitempty"`
	Text   string `json:"text,omitempty"`
}

// Thread is the review thread in which a run was asked for.
type Thread struct {
	Lines forge.Lines `json:"lines,omitzero"`
	// Remarks came before the request, oldest first. They have only what an agent may read.
	Remarks []Remark `json:"remarks,omitempty"`
}

// Remark is what someone said in a thread.
type Remark struct {
	By   string `json:"by"`
	Text string `json:"text"`
}

// HasQuestion reports whether the run stopped for a person's answer.
func (r *Run) HasQuestion() bool { return r.stoppedFor(job.NeedsPerson) }

// AgentReply is the question at which the run's agent stopped, or what it said of its first task.
func (r *Run) AgentReply() string {
	if r.HasQuestion() {
		return r.Stop.Detail
	}
	if len(r.Phases) == 0 || len(r.Phases[0].Tasks) == 0 {
		return ""
	}
	return cmp.Or(r.Phases[0].Tasks[0].Answer, r.Phases[0].Tasks[0].Reason)
}
