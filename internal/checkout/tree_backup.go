package checkout

import (
	"regexp"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
)

// backupName is all that tells "git branch backup HEAD~2" from a cut into two parts.
var backupName = regexp.MustCompile(`(?i)(^|[-_./])(backup|bak)($|[-_./0-9])`)

// isBackup reports whether n only marks where another branch has been. Nothing stands on such a one, and it is not published.
func (n *node) isBackup(nodes []*node) bool {
	if len(n.reflog) == 0 || len(n.history) == 0 || len(n.published) > 0 || n.pull != nil || n.ended != nil {
		return false
	}
	birth, later := n.reflog[len(n.reflog)-1], n.reflog[:len(n.reflog)-1]
	if birth.CreatedFrom() == "" || slices.ContainsFunc(later, func(e git.ReflogEntry) bool { return !e.Carried() && e.RenamedFrom() == "" }) {
		return false
	}
	// If the other has given the work up, it was moved here. If it has squashed it, the files are the same.
	files := n.history[len(n.history)-1].Tree
	return backupName.MatchString(n.name) || slices.ContainsFunc(nodes, func(other *node) bool {
		return other != n && other.wasCopiedBy(birth) && slices.ContainsFunc(other.history, func(c git.Commit) bool { return c.Tree == files })
	})
}

// wasCopiedBy reports whether a branch was created at what was then n's head, which n had not just been started at itself.
func (n *node) wasCopiedBy(birth git.ReflogEntry) bool {
	if !slices.Contains(append(n.formerNames(), n.name, "HEAD"), birth.CreatedFrom()) {
		return false
	}
	for i, entry := range n.reflog {
		stillThere := i == 0 || !n.reflog[i-1].At.Before(birth.At)
		if entry.To == birth.To && stillThere && !entry.At.After(birth.At) && (!entry.Placed() || slices.Contains(n.published, entry.To)) {
			return true
		}
	}
	return false
}
