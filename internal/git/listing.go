package git

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const modeSubmodule = "160000"

// Entry is what a commit has at a path. The zero value is nothing.
type Entry struct{ Mode, ID string }

// IsFile reports a regular file.
func (e Entry) IsFile() bool { return e.Mode == modeFile || e.IsExecutable() }

// IsExecutable reports a regular file that may be run.
func (e Entry) IsExecutable() bool { return e.Mode == modeExecutable }

// IsLink reports a symbolic link, whose blob is its target.
func (e Entry) IsLink() bool { return e.Mode == modeSymlink }

// Listing has all of a commit's files, links and submodules, by path.
type Listing map[string]Entry

// Differences lists, in order, the paths at which two listings differ.
func Differences(a, b Listing) (paths []string) {
	for path, entry := range a {
		if b[path] != entry {
			paths = append(paths, path)
		}
	}
	for path := range b {
		if _, both := a[path]; !both {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// List returns a commit's files. The caller must not change them.
func (w *Workspace) List(ctx context.Context, commit string) (Listing, error) {
	if listing, known := w.listings[commit]; known {
		return listing, nil
	}
	out, err := w.run(ctx, "", "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	listing := Listing{}
	for _, line := range splitNUL(out) {
		about, path, _ := strings.Cut(line, "\t")
		listing[path] = Entry{Mode: about[:len(modeFile)], ID: about[strings.LastIndexByte(about, ' ')+1:]}
	}
	if w.listings == nil || len(w.listings) > 3 {
		w.listings = map[string]Listing{}
	}
	w.listings[commit] = listing
	return listing, nil
}

// maxBlobBytes bounds what is read of a file that an agent wrote.
const maxBlobBytes = 8 << 20

// Blob returns a file's content, or the start of a very large one.
func (w *Workspace) Blob(ctx context.Context, id string) ([]byte, error) {
	head := &headWriter{room: maxBlobBytes}
	err := w.stream(ctx, "", head, "cat-file", "blob", id)
	return []byte(head.text.String()), err
}

// Edit sets a path to an Entry, with other Content unless that is nil.
type Edit struct {
	Path string
	Entry
	Content []byte
}

// PutFile is the Edit that makes a regular file.
func PutFile(path string, content []byte) Edit {
	return Edit{Path: path, Entry: Entry{Mode: modeFile}, Content: append([]byte{}, content...)}
}

// Variant makes a commit on top of another, and leaves Head and the files as they are.
func (w *Workspace) Variant(ctx context.Context, commit, message string, edits []Edit) (string, error) {
	aside := w.withIndex("variant")
	if _, err := aside.run(ctx, "", "read-tree", commit); err != nil {
		return "", err
	}
	if err := aside.stageEdits(ctx, edits); err != nil {
		return "", err
	}
	tree, err := aside.run(ctx, "", "write-tree")
	if err != nil {
		return "", err
	}
	return w.run(ctx, message+"\n", "commit-tree", "-p", commit, tree)
}

// withIndex returns a view of the workspace whose git has an index of its own.
func (w *Workspace) withIndex(name string) *Workspace {
	view := *w
	view.index = filepath.Join(w.Store, "index-"+name)
	return &view
}

func (w *Workspace) stageEdits(ctx context.Context, edits []Edit) (err error) {
	if len(edits) == 0 {
		return nil
	}
	var removals, others bytes.Buffer
	for _, edit := range edits {
		if edit.Content != nil {
			if edit.ID, err = w.run(ctx, string(edit.Content), "hash-object", "-w", "--no-filters", "--stdin"); err != nil {
				return err
			}
		}
		if edit.ID == "" {
			fmt.Fprintf(&removals, "0 %040d\t%s\x00", 0, edit.Path)
		} else {
			fmt.Fprintf(&others, "%s %s\t%s\x00", edit.Mode, edit.ID, edit.Path)
		}
	}
	_, err = w.run(ctx, removals.String()+others.String(), "update-index", "-z", "--index-info")
	return err
}
