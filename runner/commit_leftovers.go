package runner

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/runner/agent"
)

// maxEdits bounds what is remembered of an agent's tool calls.
const maxEdits = 1000

// leftovers are what setup changed in the worktree. They stay there, since the
// agent may need them, but are not the agent's work. The zero value has none.
type leftovers struct {
	byPath map[string]git.FileChange
	// edited has the files among them that an agent wrote with its editing tool, which are work after all.
	edited    map[string]bool
	editCalls map[string]bool
}

func newLeftovers(changes []git.FileChange) leftovers {
	l := leftovers{byPath: map[string]git.FileChange{}, edited: map[string]bool{}, editCalls: map[string]bool{}}
	for _, change := range changes {
		l.byPath[change.Path] = change
	}
	return l
}

// addIgnored keeps what setup wrote out of commits even if an agent deletes the rule that ignores it.
func (l leftovers) addIgnored(paths []string) {
	for _, name := range paths {
		l.byPath[name] = git.FileChange{Path: name}
	}
}

// contains reports whether a change is still setup's. A tracked file is until it
// changes again. An untracked file or folder is even then: a database writes
// to its own while the agent works.
func (l leftovers) contains(change git.FileChange) bool {
	if l.edited[change.Path] {
		return false
	}
	if left, ok := l.byPath[change.Path]; ok {
		return !left.Tracked || sameFile(left.Info, change.Info)
	}
	for dir := path.Dir(strings.TrimSuffix(change.Path, "/")); dir != "." && !change.Tracked; dir = path.Dir(dir) {
		if _, ok := l.byPath[dir+"/"]; ok {
			return true
		}
	}
	return false
}

func sameFile(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// noteEdit takes in a tool call, whose kind and paths may come in separate events.
func (l leftovers) noteEdit(call agent.ToolCall, worktrees ...string) {
	if len(l.byPath) == 0 || len(l.edited) >= maxEdits {
		return
	}
	if call.Kind == "edit" {
		if len(l.editCalls) >= maxEdits {
			clear(l.editCalls)
		}
		l.editCalls[call.ID] = true
	}
	for _, file := range call.Paths {
		for _, worktree := range worktrees {
			file = strings.TrimPrefix(filepath.Clean(file), worktree+"/")
		}
		if l.editCalls[call.ID] && filepath.IsLocal(file) && l.contains(git.FileChange{Path: file}) {
			l.edited[file] = true
		}
	}
}

// refresh keeps a file setup's although a reviewer changed it again.
func (l leftovers) refresh(change git.FileChange) {
	if _, ok := l.byPath[change.Path]; ok {
		l.byPath[change.Path] = change
	}
}

func (l leftovers) forget(name string) { delete(l.byPath, name) }

func (l leftovers) untracked() (paths []string) {
	for name, change := range l.byPath {
		if !change.Tracked {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}
