package git

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// UntrackedPaths lists what is in a Workspace and not in its index, ignored or not. An ignored folder is one entry.
func (w *Workspace) UntrackedPaths(ctx context.Context) ([]string, error) {
	return w.pathsMarked(ctx, "?!")
}

// IgnoredPaths lists the UntrackedPaths that git ignores.
func (w *Workspace) IgnoredPaths(ctx context.Context) ([]string, error) {
	return w.pathsMarked(ctx, "!")
}

// MayIgnore is false if no rule can apply to a path. It takes no process to know.
func (w *Workspace) MayIgnore(name string) bool {
	return w.Ignored != "" || w.hasAbove(".gitignore", name)
}

// hasAbove reports whether a folder above any of the paths has a file of this name.
func (w *Workspace) hasAbove(file string, paths ...string) bool {
	seen := map[string]bool{}
	for _, name := range paths {
		for folder := path.Dir(name); !seen[folder]; folder = path.Dir(folder) {
			if w.exists(path.Join(folder, file)) {
				return true
			}
			seen[folder] = true
		}
	}
	return false
}

// pathsMarked lists the paths to which git status gives one of some marks.
func (w *Workspace) pathsMarked(ctx context.Context, marks string) (paths []string, err error) {
	out, err := w.run(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=all", "--ignored=matching")
	for _, line := range splitNUL(out) {
		if strings.Contains(marks, line[:1]) {
			paths = append(paths, line[3:])
		}
	}
	return paths, err
}

// StagedPatch writes the lines that are staged to be added or removed, of binary files too.
func (w *Workspace) StagedPatch(ctx context.Context, to io.Writer) error {
	return w.stream(ctx, "", to, "diff-index", "--cached", "--patch", "--text", "--unified=0", "--no-renames", w.head, "--")
}

// StagedWith lists the files of the index that hold any of the texts, each of one line.
func (w *Workspace) StagedWith(ctx context.Context, texts []string) ([]string, error) {
	return w.grep(ctx, texts, "--cached")
}

// Mentions reports whether a file of a commit holds a text of one line.
func (w *Workspace) Mentions(ctx context.Context, commit, text string) (bool, error) {
	files, err := w.grep(ctx, []string{text}, commit)
	return len(files) > 0, err
}

// grep keeps the texts off the command line, where other users could read them.
func (w *Workspace) grep(ctx context.Context, texts []string, where string) ([]string, error) {
	out, err := w.feed(ctx, joinLines(texts), "grep", "--files-with-matches", "-z", "--fixed-strings", "--text", "-f", "-", where, "--")
	if answeredNo(err) {
		return nil, nil
	}
	return splitNUL(out), err
}

// HoldersOf lists the files, in the worktree or in a commit above base, that hold one of the texts which base lacks.
func (w *Workspace) HoldersOf(ctx context.Context, texts []string, base string) ([]string, error) {
	out, err := w.feed(ctx, joinLines(texts), "grep", "-h", "--only-matching", "--fixed-strings", "--text", "-f", "-", base, "--")
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	known := map[string]bool{}
	for text := range strings.SplitSeq(out, "\n") {
		known[text] = true
	}
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return known[text] })
	commits, err := w.run(ctx, "rev-list", base+".."+w.head)
	if len(texts) == 0 || err != nil {
		return nil, err
	}
	var holders []string
	for _, where := range append(strings.Fields(commits), "--untracked") {
		files, err := w.grep(ctx, texts, where)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			holders = append(holders, strings.TrimPrefix(file, where+":"))
		}
	}
	return holders, nil
}

// MovedIntoIgnored finds the files that were tracked in spite of a rule, and that the rule now hides in their new place.
func (w *Workspace) MovedIntoIgnored(ctx context.Context, changes []FileChange, skip func(FileChange) bool) (moved []FileChange, err error) {
	gone := slicesx.Filter(changes, func(change FileChange) bool { return change.Info == nil && w.MayIgnore(change.Path) })
	if len(gone) == 0 {
		return nil, nil
	}
	forced, err := w.run(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	var patterns []string
	for _, name := range splitNUL(forced) {
		if slices.ContainsFunc(gone, func(change FileChange) bool { return change.Path == name }) {
			patterns = append(patterns, ":(glob)**/"+EscapeGlob(path.Base(name)))
		}
	}
	if patterns == nil || err != nil {
		return nil, err
	}
	found, err := w.run(ctx, append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, patterns...)...)
	for _, name := range splitNUL(found) {
		change := FileChange{Path: name}
		change.Info, _ = os.Lstat(filepath.Join(w.Dir, name)) // it may have gone since
		if change.IsFile() && !skip(change) {
			moved = append(moved, change)
		}
	}
	return moved, err
}

// EscapeGlob makes a pattern of .gitignore or .gitattributes that matches a path as it is.
var EscapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
