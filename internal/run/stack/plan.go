// Package stack lays tasks out as pull requests that are built on each other. It does no I/O.
package stack

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// Cut says how much work goes into each pull request.
type Cut int

// The ways to cut a selection.
const (
	Whole Cut = iota
	ByPhase
	ByTask
)

// Shape is how a stack is laid out.
type Shape struct {
	Cut Cut
	// Parallel makes siblings of the phases of different user stories.
	Parallel bool
}

// part is the work of one pull request.
type part struct {
	phases []tasklist.Phase
	// stories is empty for work that all stories share.
	stories []string
}

func (p part) tasks() (tasks []tasklist.Task) {
	for _, phase := range p.phases {
		tasks = append(tasks, phase.Tasks...)
	}
	return tasks
}

// Plan returns a copy of template, which is a layer, for each pull request. Each comes after those below it.
func Plan(template run.Run, s *spec.Spec, selection tasklist.Selection, shape Shape) []*run.Run {
	parts := cut(selection, shape)
	open, _ := s.Select("all", true) // if that fails, no phase has a rest to compare with
	var layers []*run.Run
	for i, below := range arrange(parts, s) {
		r, layer := template, *template.Layer
		r.ID, r.Layer = run.LayerID(layer.Stack, i), &layer
		r.Phases = kinds.TaskPhases(tasklist.Selection{Phases: parts[i].phases})
		if parts[i].takesPhaseName(open, shape.Cut) {
			name(&r, r.Phases[0].Name)
		} else {
			nameAfterTasks(&r)
		}
		if slices.ContainsFunc(layers, func(other *run.Run) bool { return other.Layer.Description == layer.Description }) {
			layer.Description += fmt.Sprint("-", i+1)
		}
		for _, j := range below {
			layer.Below = append(layer.Below, layers[j].ID)
		}
		layers = append(layers, &r)
	}
	return layers
}

func cut(selection tasklist.Selection, shape Shape) []part {
	if shape.Cut == Whole {
		return []part{{phases: selection.Phases}}
	}
	var parts []part
	for _, phase := range selection.Phases {
		var stories []string
		if shape.Parallel {
			stories = storiesOf(phase)
		}
		size := len(phase.Tasks)
		if shape.Cut == ByTask {
			size = 1
		}
		for tasks := range slices.Chunk(phase.Tasks, size) {
			parts = append(parts, part{[]tasklist.Phase{{Label: phase.Label, Title: phase.Title, Tasks: tasks}}, stories})
		}
	}
	return parts
}

var (
	sharedTitle = regexp.MustCompile(`(?i)\b(setup|foundation|prerequisite|polish)`)
	storyTitle  = regexp.MustCompile(`(?i)\b(stor(y|ies)|US-?\d)`)
)

// storiesOf takes a phase for shared if its title says so, or if any of its tasks belongs to no story.
func storiesOf(phase tasklist.Phase) (stories []string) {
	if sharedTitle.MatchString(phase.Title) && !storyTitle.MatchString(phase.Title) {
		return nil
	}
	for _, task := range phase.Tasks {
		if len(task.Stories) == 0 {
			return nil
		}
		stories = append(stories, task.Stories...)
	}
	return slicesx.Union(stories)
}

// arrange returns, for each part, the earlier ones that it needs, less those that another of them holds.
func arrange(parts []part, s *spec.Spec) [][]int {
	below, holds := make([][]int, len(parts)), make([]map[int]bool, len(parts))
	partOf := map[string]int{}
	for i, p := range parts {
		needed := map[int]bool{}
		for _, task := range p.tasks() {
			for _, id := range s.Needs(task.ID) {
				if j, earlier := partOf[id]; earlier {
					needed[j] = true
				}
			}
			partOf[task.ID] = i
		}
		holds[i] = map[int]bool{}
		for j, other := range slices.Backward(parts[:i]) {
			if !holds[i][j] && (needed[j] || !independent(p, other)) {
				below[i], holds[i][j] = slices.Insert(below[i], 0, j), true
				maps.Copy(holds[i], holds[j])
			}
		}
	}
	return below
}

func independent(a, b part) bool {
	return a.stories != nil && b.stories != nil && !slices.ContainsFunc(a.stories, func(story string) bool { return slices.Contains(b.stories, story) })
}

// JoinNext gives a layer the tasks of the next one that is built on it alone, and reports
// whether there was one. That one later finds its tasks done, and opens nothing.
func JoinNext(r *run.Run, layers []*run.Run) bool {
	phase, within := r.Current(), []string{r.ID}
	for _, later := range layers {
		below := later.Layer.Below
		if later.State != run.Active || below == nil || slices.ContainsFunc(below, func(id string) bool { return !slices.Contains(within, id) }) {
			continue
		}
		for _, next := range later.Phases {
			if !phase.Holds(next) {
				next.Name = later.Layer.Title
				phase.Join(next)
				return true
			}
		}
		within = append(within, later.ID)
	}
	return false
}
