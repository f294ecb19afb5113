package stack

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/run"
)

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
