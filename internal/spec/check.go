package spec

import (
	"errors"
	"fmt"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// Environment answers what the rules ask of things outside the spec folder.
type Environment struct {
	Branches  config.Branches
	HasBranch func(name string) bool
	// Worktree says whether a folder is on this machine, and linked to a repository.
	Worktree func(path string) (here, linked bool)
}

// Check applies the rules that Load leaves out, because the spec can be used
// in spite of them. What may only be so in this clone is a warning.
func (s *Spec) Check(env Environment) (warnings []document.Problem, err error) {
	var faults []document.Problem
	note := func(list *[]document.Problem, field *string, format string, args ...any) {
		*list = append(*list, document.Problem{File: s.File(StateFile), Line: s.lines.Line(field), Message: fmt.Sprintf(format, args...)})
	}
	warnings = append(s.Warnings(), s.lines.Doubts()...)
	if s.hasList && s.mission == nil && len(s.list.Tasks) == 0 {
		warnings = append(warnings, document.Problem{File: s.list.File, Message: "it has no tasks. " + tasklist.Hint})
	}
	if cycle, ok := errors.AsType[*document.InvalidError](s.list.CheckCycles()); ok {
		faults = cycle.Problems
	}
	for i := range s.loaded.Worktrees {
		worktree := &s.loaded.Worktrees[i]
		if description, _ := s.Description(env.Branches, worktree.Branch); !s.Owns(env.Branches, worktree.Branch) || !IsSlug(description) && description != "" {
			patterned, flat := s.SubBranches(env.Branches, "NAME")
			note(&faults, &worktree.Branch, "worktrees[%d].branch is %s; it must be %s or %s, with a NAME of lower-case letters, digits and hyphens",
				i, document.Quote(worktree.Branch), patterned, flat)
		}
		switch here, linked := env.Worktree(worktree.Path); {
		case here && !linked:
			note(&warnings, &worktree.Path, "%s is not a git worktree: it has no .git file", worktree.Path)
		case here && !env.HasBranch(worktree.Branch):
			note(&warnings, &worktree.Branch, "the worktree's branch %s does not exist", worktree.Branch)
		}
	}
	for i := range s.loaded.PullRequests {
		if pull := &s.loaded.PullRequests[i]; s.state.PullRequests[i].Status == forge.Open && !env.HasBranch(pull.BaseBranch) {
			note(&warnings, &pull.BaseBranch, "%s is aimed at %s, a branch that this clone does not know; harness sync updates the record", pull.link(), pull.BaseBranch)
		}
	}
	return warnings, document.Invalid(faults...)
}
