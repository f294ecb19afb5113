package runner

import (
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// rules tells a coding agent beforehand how its work is judged, so that an honest one needs no second round.
func (e *execution) rules() string {
	var rules []string
	if len(e.job.Verify) > 0 {
		rules = e.checkRules()
	}
	rules = append(rules, e.contentRules()...)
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
			e.declare("failing", "what they wait for")+". The next tasks are:\n\n"+excerpt.Quoted(strings.Join(later, "\n"))+"\n")
	}
	return rules
}
