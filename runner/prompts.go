package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/runner/agent"
)

const (
	maxListedPaths = 30
	// maxTaskRecap is how much of all the tasks' prompts a repair or a review repeats.
	maxTaskRecap = 32 << 10
)

func (e *execution) request(prompt string) agent.Request {
	if e.job.Context != "" {
		prompt += "\n\n" + e.job.Context
	}
	return agent.Request{Dir: e.tree.Dir, Outbox: e.outbox, Prompt: prompt, Images: e.images(), Stall: e.job.Limits.Stall}
}

func (e *execution) repairPrompt(problem string) string {
	return problem + "\n\nFind the cause and fix it." + e.taskRecap()
}

func (e *execution) reviewPrompt() string {
	return fmt.Sprintf("`git diff %s HEAD` shows the change.", e.job.Base) + e.criteriaPrompt() + e.taskRecap()
}

func (e *execution) taskRecap() string {
	var text strings.Builder
	for i, task := range e.job.Tasks {
		if i == 0 {
			text.WriteString("\n\n## What was asked for")
		}
		text.WriteString("\n\n" + firstBytes(task.Prompt, maxTaskRecap/len(e.job.Tasks)))
		if reason := e.result.Tasks[i].Reason; reason != "" {
			text.WriteString("\n\nThe agent declared that this needs no change: " + reason)
		}
	}
	return text.String()
}

// worktreeNotes tells an agent what would surprise it about its worktree.
func (e *execution) worktreeNotes(hidden []string) string {
	var notes string
	note := func(about string, paths []string) {
		if len(paths) > 0 {
			notes += fmt.Sprintf("- %s: %s\n", about, strings.Join(paths[:min(len(paths), maxListedPaths)], ", "))
		}
	}
	if e.job.Start != e.job.Base {
		notes = fmt.Sprintf("- The files have the work of an earlier attempt, which may be unfinished. Go on from it: `git diff %s %s` shows it.\n", e.job.Base, e.job.Start)
	}
	if e.isUninstalled {
		notes += fmt.Sprintf("- The dependencies are not installed, since `%s` failed.\n", e.job.Install.Command)
	}
	if unsent := e.job.Unsent; unsent != nil {
		note("These have an earlier attempt's changes, which are committed with your work", e.restored)
		note("An earlier attempt changed these, and that could not be committed. Make those changes again if the work lacks them",
			slicesx.Filter(unsent.Paths, func(file string) bool { return !slices.Contains(e.restored, file) }))
	}
	note("Only the harness writes these, and discards your edits to them", e.job.Reserved)
	note("Only your edits to these are kept", e.job.Only)
	if e.job.Notes != "" {
		note("Whoever works after you, on this task or a later one, reads this file. Read it first, and add what they should know as you go", []string{e.job.Notes})
	}
	note("Setup made these, and they are not committed", e.leftovers.untracked())
	note("These are away while you work, whatever git says of them, and will be put back", hidden)
	if notes == "" {
		return ""
	}
	return "\n\n# The worktree\n\n" + notes
}
