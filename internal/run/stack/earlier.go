package stack

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// Earlier is the runs of a conversation, oldest first, and what has become of their pull requests.
type Earlier struct {
	Runs  []*run.Run
	Graph graph.Graph
}

// Retry returns the layers that go on from a stack's stopped ones, and from any stopped ones that those need.
func (e Earlier) Retry(stack, id string) []*run.Run {
	var stopped []*run.Run
	var add func(r *run.Run)
	add = func(r *run.Run) {
		if r.Stop == nil || slices.Contains(stopped, r) {
			return
		}
		for _, below := range r.Layer.Below {
			add(run.Latest(e.Runs, below))
		}
		stopped = append(stopped, r)
	}
	for _, r := range run.Retryable(e.Runs) {
		if r.Layer != nil && r.Layer.Stack == stack {
			add(r)
		}
	}
	var layers []*run.Run
	for i, r := range stopped {
		again, layer := r.Retry(run.LayerID(id, i)), *r.Layer
		layer.Stack, layer.Below, layer.OpenedAt, layer.Recording, layer.Held = id, nil, time.Time{}, false, false
		for _, below := range r.Layer.Below {
			layer.Below = append(layer.Below, run.Latest(slices.Concat(e.Runs, layers), below).ID)
		}
		if r.Stop.Cause == run.NotReached { // it is given the answers too
			for _, other := range stopped {
				again.QuoteQuestion(other)
			}
		}
		again.Layer = &layer
		layers = append(layers, again)
	}
	return layers
}

// Trim takes out of new layers the tasks that earlier ones have, so that no task
// gets a second pull request. What is left is built on those, which it returns too.
func (e Earlier) Trim(layers []*run.Run) (left, holders []*run.Run) {
	holderOf := e.holders(layers[0].Request.Spec)
	standIns := map[string][]string{}
	for _, r := range layers {
		var below []string
		for _, id := range r.Layer.Below {
			ids, replaced := standIns[id]
			if !replaced {
				ids = []string{id}
			}
			below = slicesx.AppendNew(below, ids...)
		}
		// An earlier layer cannot stand for one that needs new work.
		needsNew := slices.ContainsFunc(left, func(other *run.Run) bool { return slices.Contains(below, other.ID) })
		held := dropHeld(r, holderOf)
		for _, holder := range slices.Compact(held) {
			if !needsNew {
				below = e.tops(append(below, holder.ID))
			}
			holders = slicesx.AppendNew(holders, holder)
		}
		r.Layer.Below = below
		if len(r.Phases) == 0 {
			standIns[r.ID] = below
			continue
		}
		if held != nil && r.Layer.Title != r.Phases[0].Name {
			nameAfterTasks(r)
		}
		id := run.LayerID(r.Layer.Stack, len(left))
		standIns[r.ID], r.ID, left = []string{id}, id, append(left, r)
	}
	return left, holders
}

// tops leaves out of some earlier layers those that another of them is built on. Siblings all stay.
func (e Earlier) tops(ids []string) (tops []string) {
	covered := map[*run.Run]bool{}
	var coverBelow func(*run.Run)
	coverBelow = func(r *run.Run) {
		for _, id := range r.Layer.Below {
			if below := run.Latest(e.Runs, id); !covered[below] {
				covered[below] = true
				coverBelow(below)
			}
		}
	}
	for _, id := range ids {
		coverBelow(run.Latest(e.Runs, id))
	}
	for _, id := range ids {
		if r := run.Latest(e.Runs, id); !covered[r] {
			covered[r], tops = true, append(tops, r.ID)
		}
	}
	return tops
}

// dropHeld returns the holder of each task that it takes out of r.
func dropHeld(r *run.Run, holderOf map[tasklist.Label]*run.Run) (holders []*run.Run) {
	for i := range r.Phases {
		r.Phases[i].Tasks = slices.DeleteFunc(r.Phases[i].Tasks, func(task run.Task) bool {
			if holderOf[task.Key()] != nil {
				holders = append(holders, holderOf[task.Key()])
			}
			return holderOf[task.Key()] != nil
		})
	}
	r.Phases = slices.DeleteFunc(r.Phases, func(phase run.Phase) bool { return len(phase.Tasks) == 0 })
	return holders
}

// holders finds the layers that are at work on a spec's tasks, or whose work on them is in review.
func (e Earlier) holders(specPath string) map[tasklist.Label]*run.Run {
	holderOf := map[tasklist.Label]*run.Run{}
	for _, r := range e.Runs {
		if r.Layer != nil && r.Request.Spec == specPath {
			for _, task := range heldBy(r, e.Graph, r.Conversation()) {
				holderOf[task.Key()] = r
			}
		}
	}
	return holderOf
}

// heldBy lists the tasks that a run is at work on, or has in review, as seen from a conversation.
func heldBy(r *run.Run, prs graph.Graph, from forge.Conversation) (tasks []run.Task) {
	// A pull request that was merged into another of its stack is in review with that.
	p := prs[r.Pull.Number]
	if p != nil && p.State == forge.Merged {
		_, p = prs.Target(p)
	}
	inReview := p != nil && p.IsOpen() && p.Conversation() != from
	for _, phase := range r.Phases {
		if r.State == run.Active || phase.Published && inReview {
			tasks = append(tasks, phase.Tasks...)
		}
	}
	return tasks
}

// Rivals returns the runs of other conversations that hold tasks of new layers.
// Titles must match too, since the lists of two branches can give one id to different work.
func Rivals(layers, all []*run.Run, prs graph.Graph) (rivals []run.Claim) {
	first := layers[0]
	wanted := map[tasklist.Label]string{}
	for _, r := range layers {
		for _, task := range heldBy(r, prs, r.Conversation()) {
			wanted[task.Key()] = task.Title
		}
	}
	for _, r := range all {
		if r.Conversation() == first.Conversation() || r.Kind != first.Kind || r.Request.Spec != first.Request.Spec {
			continue
		}
		claim := run.Claim{Run: r}
		for _, task := range heldBy(r, prs, first.Conversation()) {
			if title, isWanted := wanted[task.Key()]; isWanted && title == task.Title {
				claim.Tasks = append(claim.Tasks, task.ID)
			}
		}
		if claim.Tasks != nil {
			rivals = append(rivals, claim)
		}
	}
	return rivals
}
