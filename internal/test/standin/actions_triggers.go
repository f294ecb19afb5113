package standin

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"gopkg.in/yaml.v3"

	"github.com/agentharness/agent-harness/internal/forge"
)

// workflow is read without the product's reader, whose faults it would then share.
type workflow struct {
	file    string
	Name    string
	RunName string `yaml:"run-name"`
	On      triggers
	Jobs    map[string]struct {
		Needs words
		If    string
	}
}

// words is a list, or one word.
type words []string

func (w *words) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*w = words{node.Value}
		return nil
	}
	return node.Decode((*[]string)(w))
}

// triggers has the filters of each event.
type triggers map[string]map[string]words

func (t *triggers) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode {
		return node.Decode((*map[string]map[string]words)(t))
	}
	var events words
	err := node.Decode(&events)
	*t = triggers{}
	for _, event := range events {
		(*t)[event] = nil
	}
	return err
}

// workflowsAt reads the files of a commit or tree. An invalid one has no jobs, and fails on each push.
func (r *Repo) workflowsAt(rev string) (all []workflow) {
	paths, _ := r.git("", "ls-tree", "--name-only", rev, workflowFolder+"/")
	for _, name := range strings.Fields(paths) {
		text, _ := r.git("", "cat-file", "blob", rev+":"+name)
		var w workflow
		if yaml.Unmarshal([]byte(text), &w) != nil {
			w = workflow{On: triggers{"push": nil}}
		}
		w.file, w.Name = path.Base(name), cmp.Or(w.Name, name)
		all = append(all, w)
	}
	return all
}

// passes applies the filter of that name, or its twin that ignores.
func passes(filters map[string]words, name string, values ...string) bool {
	matched := func(patterns []string, value string) (found bool) {
		for _, pattern := range patterns {
			glob, negated := strings.CutPrefix(pattern, "!")
			if doublestar.MatchUnvalidated(strings.Replace(glob, "**.", "**/*.", 1), value) {
				found = !negated
			}
		}
		return found
	}
	wanted, ignored := filters[name], filters[name+"-ignore"]
	return wanted == nil && ignored == nil || slices.ContainsFunc(values, func(value string) bool {
		return (wanted == nil || matched(wanted, value)) && !matched(ignored, value)
	})
}

var skipsWorkflows = regexp.MustCompile(`\[(skip ci|ci skip|no ci|skip actions|actions skip)\]`)

func (a *Actions) skips(commit string) bool {
	return skipsWorkflows.MatchString(a.repo.forge.history[commit].subject)
}

func (a *Actions) changed(span string) []string {
	paths, _ := a.repo.git("", "diff", "--name-only", span)
	return strings.Fields(paths)
}

func (a *Actions) react(c change) {
	switch {
	case a == nil:
	case c.what == pushed && c.move.To != "":
		a.onPush(c.move)
	case c.pull != nil && !c.pull.isIssue && c.comment == nil && c.what != reviewed && c.pull.State == forge.Open:
		a.onPull(c.pull, githubActions[c.what])
	}
}

func (a *Actions) onPush(move Move) {
	if a.skips(move.To) {
		return
	}
	span := move.From + ".." + move.To
	if move.From == "" {
		span = DefaultBranch + "..." + move.To
	}
	for _, w := range a.repo.workflowsAt(move.To) {
		filters, listens := w.On["push"]
		onlyTags := filters["tags"] != nil && filters["branches"] == nil && filters["branches-ignore"] == nil
		if listens && !onlyTags && passes(filters, "branches", move.Branch) && passes(filters, "paths", a.changed(span)...) {
			a.start(workflowRun{workflow: w, event: "push", commit: move.To, branch: move.Branch})
		}
	}
}

// onPull takes the workflows from the trial merge, so one that conflicts starts none.
func (a *Actions) onPull(p *pull, action string) {
	r := a.repo
	base := r.branches[p.Base]
	sources := map[string]string{"pull_request_target": DefaultBranch}
	if merged, err := r.mergeTrees(base, p.Head); err == nil && !a.skips(p.Head) {
		sources["pull_request"] = merged
	}
	for event, source := range sources {
		for _, w := range r.workflowsAt(source) {
			filters, listens := w.On[event]
			types := filters["types"]
			if types == nil {
				types = words{"opened", "synchronize", "reopened"}
			}
			if listens && slices.Contains(types, action) && passes(filters, "branches", p.Base) && passes(filters, "paths", a.changed(base+"..."+p.Head)...) {
				a.start(workflowRun{workflow: w, event: event, commit: p.Head, branch: p.Branch, base: p.Base, draft: p.Draft, byLabel: action == "labeled"})
			}
		}
	}
}

// startFollowers starts runs that belong to the default branch, whatever the ended one was for.
func (a *Actions) startFollowers(ended *workflowRun) {
	tip := a.repo.branches[DefaultBranch]
	for _, w := range a.repo.workflowsAt(tip) {
		if filters := w.On["workflow_run"]; slices.Contains(filters["workflows"], ended.Name) && passes(filters, "branches", ended.branch) {
			a.start(workflowRun{workflow: w, event: "workflow_run", commit: tip, branch: DefaultBranch})
		}
	}
}
