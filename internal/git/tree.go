package git

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

const (
	modeTree       = "40000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
	modeSubmodule  = "160000"
)

// entry is a line of a tree. The zero value is an absent path.
type entry struct{ mode, name, id string }

func (e entry) isFile() bool { return strings.HasPrefix(e.mode, "100") }

// sortKey gives git's order, in which a folder's name ends with a slash.
func (e entry) sortKey() string {
	if e.mode == modeTree {
		return e.name + "/"
	}
	return e.name
}

// treeCache has the trees that were read, by id: each look at a file passes through the same few.
type treeCache struct {
	byID    map[string][]entry
	entries int
}

func (c *treeCache) add(id string, entries []entry) {
	const mostEntries = 50_000
	if c.byID == nil || c.entries > mostEntries {
		*c = treeCache{byID: map[string][]entry{}}
	}
	c.byID[id], c.entries = entries, c.entries+len(entries)+1
}

// readTree takes the id of a tree or a commit; an empty id is an empty tree.
func (r *Repo) readTree(ctx context.Context, rev string) ([]entry, error) {
	entries, err := r.sharedTree(ctx, rev)
	return slices.Clone(entries), err
}

// sharedTree is readTree for a caller that changes nothing.
func (r *Repo) sharedTree(ctx context.Context, rev string) ([]entry, error) {
	r.mu.Lock()
	entries, known := r.trees.byID[rev]
	r.mu.Unlock()
	if known || rev == "" {
		return entries, nil
	}
	entries, err := r.parseTree(ctx, rev)
	if err == nil && IsID(rev) {
		r.rememberTree(rev, entries)
	}
	return entries, err
}

func (r *Repo) rememberTree(id string, entries []entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trees.add(id, entries)
}

func (r *Repo) parseTree(ctx context.Context, rev string) ([]entry, error) {
	obj, err := r.catFile(ctx, true, rev+"^{tree}")
	if err != nil {
		return nil, err
	}
	var entries []entry
	idBytes := len(obj.id) / 2
	for data := obj.data; len(data) > 0; {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(head), " ")
		if !ok || len(rest) < idBytes {
			return nil, fmt.Errorf("tree %s is damaged", obj.id)
		}
		entries = append(entries, entry{strings.TrimLeft(mode, "0"), name, hex.EncodeToString(rest[:idBytes])})
		data = rest[idBytes:]
	}
	return entries, nil
}

// writeTree keeps entries, which the caller must not change afterwards.
func (r *Repo) writeTree(ctx context.Context, entries []entry) (string, error) {
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.sortKey(), b.sortKey()) })
	var data []byte
	for _, e := range entries {
		var err error
		data, err = hex.AppendDecode(fmt.Appendf(data, "%s %s\x00", e.mode, e.name), []byte(e.id))
		if err != nil {
			return "", err
		}
	}
	id, err := r.write(ctx, treeObject, data)
	if err == nil {
		r.rememberTree(id, entries)
	}
	return id, err
}

// lookup finds path below a tree or commit. It never follows a symlink.
func (r *Repo) lookup(ctx context.Context, rev, path string) (entry, error) {
	at := entry{mode: modeTree, id: rev}
	for name := range strings.SplitSeq(path, "/") {
		if at.mode != modeTree {
			return entry{}, nil
		}
		entries, err := r.sharedTree(ctx, at.id)
		i := slices.IndexFunc(entries, func(e entry) bool { return e.name == name })
		if i < 0 {
			return entry{}, err
		}
		at = entries[i]
	}
	return at, nil
}

// readFile returns nil unless path is a regular file.
func (r *Repo) readFile(ctx context.Context, rev, path string) ([]byte, error) {
	e, err := r.lookup(ctx, rev, path)
	if !e.isFile() {
		return nil, err
	}
	obj, err := r.catFile(ctx, true, e.id)
	return obj.data, err
}

// put returns tree with path set to e, or without path if e is zero.
// A folder that becomes empty has the empty id.
func (r *Repo) put(ctx context.Context, tree, path string, e entry) (string, error) {
	entries, err := r.readTree(ctx, tree)
	if err != nil {
		return "", err
	}
	name, rest, nested := strings.Cut(path, "/")
	var old entry
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.name == name }); i >= 0 {
		old = entries[i]
		entries = slices.Delete(entries, i, i+1)
	}
	if nested {
		if old.id != "" && old.mode != modeTree {
			return "", fmt.Errorf("%s is not a folder", name)
		}
		e.id, err = r.put(ctx, old.id, rest, e)
		if err != nil {
			return "", err
		}
		e.mode = modeTree
	}
	if e.id != "" {
		entries = append(entries, entry{e.mode, name, e.id})
	}
	if len(entries) == 0 {
		return "", nil
	}
	return r.writeTree(ctx, entries)
}

// PutFile returns tree with a regular file at path. It refuses to replace a
// symlink or a folder, or to write below a symlink.
func (r *Repo) PutFile(ctx context.Context, tree, path string, data []byte) (string, error) {
	if !fs.ValidPath(path) {
		return "", fmt.Errorf("write %s: %w", path, fs.ErrInvalid)
	}
	e, err := r.lookup(ctx, tree, path)
	switch {
	case err != nil:
		return "", err
	case e.id == "":
		e.mode = modeFile
	case !e.isFile():
		return "", fmt.Errorf("write %s: it is not a regular file", path)
	}
	e.id, err = r.write(ctx, blobObject, data)
	if err != nil {
		return "", err
	}
	tree, err = r.put(ctx, tree, path, e)
	if err != nil {
		return "", fmt.Errorf("write %s: %w", path, err)
	}
	return tree, nil
}

// CopyPaths returns tree with each path as it is in the tree or commit from.
func (r *Repo) CopyPaths(ctx context.Context, tree, from string, paths []string) (string, error) {
	for _, path := range paths {
		e, err := r.lookup(ctx, from, path)
		if err != nil {
			return "", err
		}
		tree, err = r.put(ctx, tree, path, e)
		if err != nil {
			return "", err
		}
	}
	if tree == "" {
		return r.writeTree(ctx, nil)
	}
	return tree, nil
}

// PathID returns the id of a file or folder in a commit, or "". Equal ids mean equal content.
func (r *Repo) PathID(ctx context.Context, commit, path string) (string, error) {
	if path == "." {
		return commit, nil
	}
	found, err := r.lookup(ctx, commit, path)
	return found.id, err
}
