package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/job"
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
	images := slicesx.Map(e.job.Images, func(image job.Image) agent.Image {
		return agent.Image{Name: image.Name, MediaType: image.MediaType, Data: image.Data}
	})
	return agent.Request{Dir: e.tree.Dir, Outbox: e.outbox, Prompt: prompt, Images: images, Stall: e.job.Limits.Stall}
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
	if e.installFailed {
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

// rules tells a coding agent beforehand how its work is judged, so that an honest one needs no second round.
func (e *execution) rules() string {
	var rules []string
	if len(e.job.Verify) > 0 {
		rules = e.checkRules()
	}
	rules = append(rules, e.externalRules()...)
	rules = append(rules, "Files inside a git submodule, and files over 100 MiB outside Git LFS, cannot be committed. If the work needs that, it needs a person.")
	return "\n\n# How your work is checked\n\n- " + strings.Join(rules, "\n- ") + "\n"
}

func (e *execution) checkRules() []string {
	var commands []string
	if e.job.Setup != "" {
		commands = append(commands, e.job.Setup)
	}
	for _, check := range e.job.Verify {
		commands = append(commands, check.Command)
	}
	rules := []string{
		"At the end, your work is committed, and these commands run in a fresh checkout of it:\n\n" + excerpt.Quoted(strings.Join(commands, "\n")) + "\n",
		"That checkout has no file that git ignores, nothing that you installed, nothing from your home or cache, and none of your processes. " +
			"Put each dependency in the project's own manifest and lock file.",
	}
	if e.job.Progress != nil {
		var names []string
		for _, file := range e.job.Progress {
			names = append(names, file.Path)
		}
		rules = append(rules, "It also has the progress files that the harness pushes with your work: "+strings.Join(names, ", ")+
			". If a formatter or linter objects to them, exclude them in its settings.")
	}
	if !e.job.NoCrossCheck {
		rules = append(rules, "If you change or delete existing tests, their snapshots, fixtures or configuration, or the scripts behind those commands, "+
			"the commands also run with the old ones put back, and must pass. "+e.declarationPrompt())
	}
	if later := e.job.Later; len(later) > 0 {
		rules = append(rules, "If you are asked for tests that are to fail until later tasks are done, do not do those tasks, but "+
			e.howToDeclare("failing", "what they wait for")+". The next tasks are:\n\n"+excerpt.Quoted(strings.Join(later, "\n"))+"\n")
	}
	return rules
}
