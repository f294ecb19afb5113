package render

import (
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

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

// Cause says, in Markdown, why a run stopped. Stop.Detail may say more, unless the cause is run.CannotGoOn.
func Cause(r *run.Run) string {
	if r.Stop.Cause == run.CannotGoOn && r.Stop.Detail != "" {
		return r.Stop.Detail
	}
	return cause(r)
}

// RemedyFromPage is Remedy for someone who is not reading the run's comment.
func RemedyFromPage(r *run.Run) string {
	switch {
	case r.Stop.Cause == job.NeedsPerson:
		return "To answer, comment `/harness retry` where the run was asked for, with your answer on the lines below the command."
	case r.Patch != nil:
		return "The run's comment shows the change to protected paths, and where to commit it before `/harness retry`."
	}
	return Remedy(r)
}

// VerdictLabel is a verdict in a few words, with the state of its status.
func VerdictLabel(verdict graph.Verdict) (string, forge.StatusState) {
	return wording[verdict].label, wording[verdict].state
}

// Plain is untrusted text without colour codes, or anything that could hide or reorder it.
func Plain(text string) string { return printable(text) }
