package git

import (
	"bytes"
	"context"
	"fmt"
	"strings"
)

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
