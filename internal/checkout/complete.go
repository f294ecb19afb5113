package checkout

import (
	"context"
	"path/filepath"

	"github.com/agentharness/agent-harness/internal/spec"
)

// SpecNames is for a shell's completion, which has no place for an error.
func (c *Checkout) SpecNames(ctx context.Context) []string {
	folders, _ := c.specs(ctx, "")
	var names []string
	for _, folder := range folders {
		// Shells insert a candidate unquoted.
		if spec.IsSlug(folder.Name) {
			names = append(names, folder.Name)
		}
	}
	return names
}

// OpenTaskIDs is like SpecNames, for the current spec's unfinished tasks.
func (c *Checkout) OpenTaskIDs(ctx context.Context) []string {
	tasks, _ := c.Tasks(ctx, "")
	var ids []string
	for _, task := range tasks {
		if !task.Status.Finished() {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

// WorktreeNames is like SpecNames, for the folders of this clone's worktrees.
func (c *Checkout) WorktreeNames(ctx context.Context) []string {
	trees, _ := c.Worktrees(ctx)
	var names []string
	for _, tree := range trees {
		if name := filepath.Base(tree.Path); spec.IsSlug(name) {
			names = append(names, name)
		}
	}
	return names
}
