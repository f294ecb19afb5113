package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// FileChange is a path of a Workspace that differs from its Head and is not ignored.
type FileChange struct {
	// Path ends in a slash if it stands for a whole untracked folder.
	Path    string
	Tracked bool
	// Info is nil if nothing is there.
	Info fs.FileInfo

	// was is what the index has.
	was Entry
}

// IsFile reports whether a regular file is there now.
func (c FileChange) IsFile() bool { return c.Info != nil && c.Info.Mode().IsRegular() }

// ChangesByFolder lists the changes, with a wholly untracked folder as one.
func (w *Workspace) ChangesByFolder(ctx context.Context) ([]FileChange, error) {
	return w.status(ctx, "normal")
}

// Changes lists each changed file for which skip is false. A repository that
// was made inside the workspace loses its .git, and counts as plain files.
func (w *Workspace) Changes(ctx context.Context, skip func(FileChange) bool) ([]FileChange, error) {
	for {
		all, err := w.status(ctx, "all")
		if err != nil {
			return nil, err
		}
		var changes []FileChange
		var nested []string
		for _, change := range all {
			if skip(change) {
				continue
			}
			changes = append(changes, change)
			if gitDir := path.Join(change.Path, ".git"); change.Info != nil && change.Info.IsDir() && w.exists(gitDir) {
				nested = append(nested, gitDir)
			}
		}
		if len(nested) == 0 {
			return changes, nil
		}
		if err := w.remove(nested); err != nil {
			return nil, err
		}
	}
}

// status never looks into a submodule: git would obey the configuration there.
func (w *Workspace) status(ctx context.Context, untracked string) ([]FileChange, error) {
	out, err := w.run(ctx, "status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files="+untracked)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var changes, rewritten []FileChange
	for _, line := range splitNUL(out) {
		change, state := FileChange{Path: line[2:]}, "??"
		// A tracked path's fields are: 1, its state, a submodule's, the modes in Head, index and files, the ids in Head and index.
		fields := strings.SplitN(line, " ", 9)
		if fields[0] == "1" {
			change, state = FileChange{Path: fields[8], Tracked: true, was: Entry{Mode: fields[4], ID: fields[7]}}, fields[1]
		}
		if state[1] == '.' {
			continue
		}
		if state[1] != 'D' {
			change.Info, _ = root.Lstat(strings.TrimSuffix(change.Path, "/")) // it may have gone since
		}
		if change.Tracked && change.IsFile() && fields[4] == fields[5] {
			rewritten = append(rewritten, change)
		}
		changes = append(changes, change)
	}
	untouched, err := w.untouched(ctx, root, rewritten)
	return slices.DeleteFunc(changes, func(change FileChange) bool { return untouched[change.Path] }), err
}

// UnstageableError names files that git cannot take, such as unreadable ones.
type UnstageableError struct{ Reason string }

func (e *UnstageableError) Error() string { return "a file cannot be committed: " + e.Reason }

// Stage readies changes for Commit. With an UnstageableError, all the others are staged.
func (w *Workspace) Stage(ctx context.Context, changes []FileChange) error {
	var gone, present []string
	for _, change := range changes {
		if change.Info != nil && change.Info.Mode().Type()&^fs.ModeSymlink == 0 {
			present = append(present, change.Path)
		} else if change.Tracked {
			gone = append(gone, change.Path)
		}
	}
	if err := w.onPaths(ctx, gone, "update-index", "--force-remove"); err != nil {
		return err
	}
	return w.add(ctx, present)
}

// add halves a list that git refuses, so that one bad file does not cost the rest.
func (w *Workspace) add(ctx context.Context, paths []string) error {
	err := w.onPaths(ctx, paths, "update-index", "--add", "--remove", "--replace")
	failed, ok := errors.AsType[*Error](err)
	switch {
	case !ok || !strings.Contains(failed.Stderr, "nable to process path") && !strings.Contains(failed.Stderr, "encod"):
		return err
	case len(paths) == 1:
		return &UnstageableError{Reason: failed.Stderr}
	}
	return cmp.Or(w.add(ctx, paths[:len(paths)/2]), w.add(ctx, paths[len(paths)/2:]))
}

// Unstage takes changes back that were staged, and leaves the files as they are.
func (w *Workspace) Unstage(ctx context.Context, changes []FileChange) error {
	edits := slicesx.Map(changes, func(change FileChange) Edit { return Edit{Path: change.Path, Entry: change.was} })
	return w.stageEdits(ctx, edits)
}

// Discard undoes changes.
func (w *Workspace) Discard(ctx context.Context, changes []FileChange) error {
	var tracked, untracked []string
	for _, change := range changes {
		if change.Tracked {
			tracked = append(tracked, change.Path)
		} else {
			untracked = append(untracked, change.Path)
		}
	}
	if err := w.remove(untracked); err != nil {
		return err
	}
	if err := w.onPaths(ctx, tracked, "checkout-index", "--force", "--index"); err != nil || tracked == nil {
		return err
	}
	return w.FillLFS(ctx)
}

func (w *Workspace) onPaths(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := w.feed(ctx, joinNUL(paths), append(args, "-z", "--stdin")...)
	return err
}
