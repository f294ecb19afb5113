package workflow

import (
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"
)

// The events that test a pull request.
const (
	Push        = "push"
	PullRequest = "pull_request"
	// Target is like PullRequest, but runs the base's own file.
	Target = "pull_request_target"

	afterRun = "workflow_run"
)

// Change is a pull request, as filters see it.
type Change struct {
	Base string
	// Branch is empty for one from a fork, whose pushes start nothing here.
	Branch string
	Paths  []string
}

// Tests reports whether an event starts the workflow for each new head of a change.
func (w Workflow) Tests(event string, c Change) bool {
	f, listens := w.on[event]
	switch {
	case !listens || !passes(f.Paths, f.PathsIgnore, c.Paths...):
		return false
	case event == Push:
		onlyTags := f.Branches == nil && f.BranchesIgnore == nil && (f.Tags != nil || f.TagsIgnore != nil)
		return c.Branch != "" && !onlyTags && passes(f.Branches, f.BranchesIgnore, c.Branch)
	}
	return (f.Types == nil || slices.Contains(f.Types, "synchronize")) && passes(f.Branches, f.BranchesIgnore, c.Base)
}

// RunsOnRetarget reports whether a new base starts it, with no push.
func (w Workflow) RunsOnRetarget(event string) bool {
	return slices.Contains(w.on[event].Types, "edited")
}

// RunsOnReady reports whether it starts when a draft is marked ready.
func (w Workflow) RunsOnReady(event string) bool {
	return slices.Contains(w.on[event].Types, "ready_for_review")
}

// FiltersPushes reports whether a push starts it only by the files that this very push changes.
func (w Workflow) FiltersPushes() bool {
	return w.on[Push].Paths != nil || w.on[Push].PathsIgnore != nil
}

// Follows reports whether it starts when a workflow with one of those titles has ended for a branch.
func (w Workflow) Follows(titles []string, branch string) bool {
	f := w.on[afterRun]
	named := slices.ContainsFunc(titles, func(title string) bool { return slices.Contains(f.Workflows, title) })
	return named && (f.Types == nil || slices.Contains(f.Types, "completed")) && passes(f.Branches, f.BranchesIgnore, branch)
}

var skipMarker = regexp.MustCompile(`(?im)\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true`)

// Skips reports whether the message of a head tells CI not to run.
func Skips(message string) bool { return skipMarker.MatchString(message) }

type filters struct {
	Types, Workflows words
	Branches         patterns
	BranchesIgnore   patterns `yaml:"branches-ignore"`
	Paths            patterns
	PathsIgnore      patterns `yaml:"paths-ignore"`
	Tags             words
	TagsIgnore       words `yaml:"tags-ignore"`
}

// triggers has the filters of the events above.
type triggers map[string]filters

// UnmarshalYAML takes an event, a list of them, or a mapping to their filters.
func (t *triggers) UnmarshalYAML(node *yaml.Node) error {
	*t = triggers{}
	if node.Kind != yaml.MappingNode {
		var events words
		err := node.Decode(&events)
		for _, event := range events {
			(*t)[event] = filters{}
		}
		return err
	}
	var events map[string]yaml.Node
	if err := node.Decode(&events); err != nil {
		return err
	}
	for _, event := range []string{Push, PullRequest, Target, afterRun} {
		if node, listens := events[event]; listens {
			var f filters
			if err := node.Decode(&f); err != nil {
				return err
			}
			(*t)[event] = f
		}
	}
	return nil
}

type words []string

// UnmarshalYAML takes one word for a list. An empty list filters nothing.
func (w *words) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*w = words{node.Value}
		return nil
	}
	var list []string
	err := node.Decode(&list)
	*w = append(*w, list...)
	return err
}
