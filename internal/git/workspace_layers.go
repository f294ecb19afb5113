package git

import (
	"context"
	"os"
	"path/filepath"
)

// Index is the file in which the Store records what is checked out.
func (w *Workspace) Index() string { return filepath.Join(w.Store, "index") }

// CreateOver is Create for a Dir that already shows the files of another Workspace, which had base checked out and this Index.
// It looks only at the files that differ.
func (w *Workspace) CreateOver(ctx context.Context, commit, base, index string) error {
	entries, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	if err := w.makeStore(ctx); err != nil {
		return err
	}
	if err := w.put(w.Store, map[string][]byte{"index": entries, "HEAD": []byte(commit + "\n")}); err != nil {
		return err
	}
	if commit != base {
		if _, err := w.run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", base, commit); err != nil {
			return err
		}
	}
	w.head, w.trees = commit, map[string]string{}
	return w.syncAgentsGit()
}

// Export is in place of Create. It writes only some files, over whatever is in their way, and makes no repository of Dir.
func (w *Workspace) Export(ctx context.Context, files Listing) error {
	if err := w.makeStore(ctx); err != nil {
		return err
	}
	var edits []Edit
	for name, entry := range files {
		edits = append(edits, Edit{Path: name, Entry: entry})
	}
	if err := w.stageEdits(ctx, edits); err != nil {
		return err
	}
	_, err := w.run(ctx, "checkout-index", "--all", "--force")
	return err
}
