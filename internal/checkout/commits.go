package checkout

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func isMerge(c git.Commit) bool { return len(c.Parents) > 1 }

func hasMerge(commits []git.Commit) bool { return slices.ContainsFunc(commits, isMerge) }

// indexOf is -1 if none of the commits has the id.
func indexOf(commits []git.Commit, id string) int {
	return slices.IndexFunc(commits, func(c git.Commit) bool { return c.ID == id })
}

func hasCommit(commits []git.Commit, id string) bool { return indexOf(commits, id) >= 0 }

// without returns a copy that lacks the commits with some ids.
func without(commits []git.Commit, ids map[string]bool) []git.Commit {
	return slicesx.Filter(commits, func(c git.Commit) bool { return !ids[c.ID] })
}

// patchIDs identifies the change of each commit.
func (c *Checkout) patchIDs(ctx context.Context, commits []git.Commit, contextLines int) (map[string]string, error) {
	spans := slicesx.Map(commits, func(c git.Commit) git.Span { return git.Span{To: c.ID} })
	return c.Git.PatchIDs(ctx, spans, contextLines)
}

func commitName(c git.Commit) string {
	return fmt.Sprintf("%.7s %s", c.ID, document.Quote(c.Subject()))
}

func nonEmpty(ids ...string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}
