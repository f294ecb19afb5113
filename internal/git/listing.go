package git

import (
	"bytes"
	"context"
	"fmt"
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

// IsSubmodule reports one, whose ID is a commit of another repository.
func (e Entry) IsSubmodule() bool { return e.Mode == modeSubmodule }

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
	listing, err := w.ListUncached(ctx, commit)
	if err != nil {
		return nil, err
	}
	if w.listings == nil || len(w.listings) > 3 {
		w.listings = map[string]Listing{}
	}
	w.listings[commit] = listing
	return listing, nil
}

// ListUncached remembers nothing, so it may be called while the Workspace is in use.
func (w *Workspace) ListUncached(ctx context.Context, commit string) (Listing, error) {
	return readListing(w.run(ctx, "ls-tree", "-r", "-z", "--full-tree", commit))
}

// Listing returns a commit's files.
func (r *Repo) Listing(ctx context.Context, commit string) (Listing, error) {
	return readListing(r.run(ctx, "ls-tree", "-r", "-z", "--full-tree", commit))
}

func readListing(out string, err error) (Listing, error) {
	if err != nil {
		return nil, err
	}
	listing := make(Listing, strings.Count(out, "\x00"))
	for about, path := range pairs(out, "\x00", "\t") {
		listing[path] = Entry{Mode: about[:len(modeFile)], ID: about[strings.LastIndexByte(about, ' ')+1:]}
	}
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
	var script bytes.Buffer
	fmt.Fprintf(&script, "commit refs/variant\nmark :1\ncommitter harness <> now\ndata %d\n%s\nfrom %s\n", len(message), message, commit)
	// Removals come first, since a file may take the place of a folder.
	for _, edit := range edits {
		if edit.Mode == "" {
			fmt.Fprintf(&script, "D %s\n", quotePath(edit.Path))
		}
	}
	for _, edit := range edits {
		if edit.Content != nil {
			fmt.Fprintf(&script, "M %s inline %s\ndata %d\n%s\n", edit.Mode, quotePath(edit.Path), len(edit.Content), edit.Content)
		} else if edit.Mode != "" {
			fmt.Fprintf(&script, "M %s %s %s\n", edit.Mode, edit.ID, quotePath(edit.Path))
		}
	}
	script.WriteString("\nget-mark :1\n")
	return w.feed(ctx, script.String(), "-c", "fastimport.unpackLimit=0", "-c", "core.fsync=none", "fast-import", "--quiet", "--force", "--date-format=now")
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quotePath(path string) string { return `"` + pathEscapes.Replace(path) + `"` }

// stageEdits takes edits without Content.
func (w *Workspace) stageEdits(ctx context.Context, edits []Edit) error {
	if len(edits) == 0 {
		return nil
	}
	var removals, others bytes.Buffer
	for _, edit := range edits {
		if edit.ID == "" {
			fmt.Fprintf(&removals, "0 %040d\t%s\x00", 0, edit.Path)
		} else {
			fmt.Fprintf(&others, "%s %s\t%s\x00", edit.Mode, edit.ID, edit.Path)
		}
	}
	_, err := w.feed(ctx, removals.String()+others.String(), "update-index", "-z", "--index-info")
	return err
}
