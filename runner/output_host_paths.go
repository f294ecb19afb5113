package runner

import (
	"path/filepath"
	"regexp"
	"strings"
)

// withoutHostPaths makes a text fit for a comment or a commit. A path in one of the worktrees becomes
// the repository's own, and the runner's data folder and its user's home lose their names.
// It must come before any cut for length, which could leave half of a path.
func (r *Runner) withoutHostPaths(text string, worktrees ...string) string {
	for _, worktree := range worktrees {
		text = renameFolder(text, worktree, "", ".")
	}
	text = renameFolder(text, filepath.Dir(r.storage.dir), "<data>/", "<data>")
	return renameFolder(text, r.getenv("HOME"), "~/", "~")
}

// renameFolder puts below in place of the start of each path in a folder, and itself in place of the folder's own.
func renameFolder(text, folder, below, itself string) string {
	folder = filepath.Clean(folder)
	if len(folder) < 2 || !strings.Contains(text, folder) {
		return text
	}
	// A path may follow a compiler's flag, but not another folder's name.
	path := `(^|[^\w.-]|\B-[A-Za-z])` + regexp.QuoteMeta(folder)
	text = regexp.MustCompile(path+`/([^\s/])`).ReplaceAllString(text, "${1}"+below+"${2}")
	whole := regexp.MustCompile(path + `($|[^\w.-]|\.\B)`)
	for whole.MatchString(text) { // two can share the character between them
		text = whole.ReplaceAllString(text, "${1}"+itself+"${2}")
	}
	return text
}

func (e *execution) withoutHostPaths(text string) string {
	if e.agentsRoom == nil {
		return e.runner.withoutHostPaths(text)
	}
	return e.runner.withoutHostPaths(text, e.tree.Dir, e.workDir)
}
