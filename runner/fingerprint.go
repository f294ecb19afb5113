package runner

import (
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// fingerprint is equal for two runs that fail in the same way. Paths in the worktree count, even if it lies in a temporary folder.
func fingerprint(output, worktree string) string {
	return excerpt.Fingerprint(strings.ReplaceAll(printable(output), worktree, "."))
}
