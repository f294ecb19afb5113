package git

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// FS shows the tree of a commit as files. A symlink can be listed but not opened.
func (r *Repo) FS(ctx context.Context, commit string) fs.FS { return treeFS{ctx, r, commit} }

type treeFS struct {
	ctx  context.Context
	repo *Repo
	root string
}

func (t treeFS) Open(name string) (fs.File, error) {
	file, err := t.open(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

func (t treeFS) open(name string) (*treeFile, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	e := entry{mode: modeTree, name: path.Base(name), id: t.root}
	if name != "." {
		var err error
		e, err = t.repo.lookup(t.ctx, t.root, name)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case e.mode == modeSymlink:
		return nil, errors.New("it is a symbolic link, which is not followed")
	case e.mode != modeTree && !e.isFile():
		return nil, fs.ErrNotExist
	}
	return &treeFile{treeEntry: treeEntry{fs: t, entry: e}}, nil
}

// treeEntry is both a fs.DirEntry and, once its size is read, a fs.FileInfo.
type treeEntry struct {
	fs    treeFS
	entry entry
	size  int64
}

func (e treeEntry) Name() string       { return e.entry.name }
func (e treeEntry) Size() int64        { return e.size }
func (e treeEntry) IsDir() bool        { return e.entry.mode == modeTree }
func (e treeEntry) Type() fs.FileMode  { return e.Mode().Type() }
func (e treeEntry) ModTime() time.Time { return time.Time{} }
func (e treeEntry) Sys() any           { return nil }

func (e treeEntry) Mode() fs.FileMode {
	switch {
	case e.IsDir():
		return fs.ModeDir | 0o755
	case e.entry.mode == modeSymlink:
		return fs.ModeSymlink | 0o777
	case e.entry.mode == modeExecutable:
		return 0o755
	case e.entry.isFile():
		return 0o644
	}
	return fs.ModeIrregular
}

func (e treeEntry) Info() (fs.FileInfo, error) {
	if !e.entry.isFile() {
		return e, nil
	}
	obj, err := e.fs.repo.catFile(e.fs.ctx, false, e.entry.id)
	e.size = obj.size
	return e, err
}

// treeFile loads nothing until it is read, so that callers can check its size first.
type treeFile struct {
	treeEntry
	content *bytes.Reader
	listed  int
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.Info() }
func (f *treeFile) Close() error               { return nil }

func (f *treeFile) Read(p []byte) (int, error) {
	if f.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: f.Name(), Err: errors.New("it is a folder")}
	}
	if f.content == nil {
		obj, err := f.fs.repo.catFile(f.fs.ctx, true, f.entry.id)
		if err != nil {
			return 0, err
		}
		f.content = bytes.NewReader(obj.data)
	}
	return f.content.Read(p)
}

func (f *treeFile) ReadDir(n int) ([]fs.DirEntry, error) {
	if !f.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: f.Name(), Err: errors.New("it is not a folder")}
	}
	entries, err := f.fs.repo.readTree(f.fs.ctx, f.entry.id)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	entries = entries[f.listed:]
	if n > 0 {
		if len(entries) == 0 {
			return nil, io.EOF
		}
		entries = entries[:min(n, len(entries))]
	}
	f.listed += len(entries)
	list := make([]fs.DirEntry, len(entries))
	for i, e := range entries {
		list[i] = treeEntry{fs: f.fs, entry: e}
	}
	return list, nil
}

// Folders lists all folders of the tree, each after those above it. One process does that sooner than a walk.
func (t treeFS) Folders() ([]string, error) {
	out, err := t.repo.run(t.ctx, "ls-tree", "-r", "-d", "-z", "--name-only", "--full-tree", "--end-of-options", t.root)
	return splitNUL(out), err
}
