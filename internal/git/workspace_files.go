package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/untrusted"
)

// untouched finds the files that git takes for changed although their bytes are as they
// were checked out. So it does with one that was stored with CRLF before it got the text attribute.
func (w *Workspace) untouched(ctx context.Context, root *os.Root, changes []FileChange) (map[string]bool, error) {
	untouched, ids := map[string]bool{}, map[string]string{}
	var converted []string
	for _, change := range changes {
		if w.lfsFiles != nil && w.holdsObject(root, change) {
			untouched[change.Path] = true
			continue
		}
		ids[change.Path] = blobID(root, change.Path)
		if ids[change.Path] == change.was.ID {
			untouched[change.Path] = true
		} else if ids[change.Path] != "" {
			converted = append(converted, change.Path)
		}
	}
	if converted == nil {
		return untouched, nil
	}
	dir := filepath.Join(w.Store, "pristine")
	defer os.RemoveAll(dir)
	if err := w.onPaths(ctx, converted, "checkout-index", "--force", "--prefix="+dir+"/"); err != nil {
		return nil, err
	}
	pristine, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer pristine.Close()
	for _, name := range converted {
		untouched[name] = blobID(pristine, name) == ids[name]
	}
	return untouched, nil
}

// maxHashedBytes is above the largest file that can be pushed.
const maxHashedBytes = 256 << 20

// blobID is that of a file's bytes as they are, or empty if they cannot be read.
func blobID(root *os.Root, name string) string {
	file, err := untrusted.Open(root, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() > maxHashedBytes {
		return ""
	}
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", info.Size())
	if _, err := io.CopyN(hash, file, info.Size()); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// CopyFrom makes some regular files as another workspace has them.
func (w *Workspace) CopyFrom(other *Workspace, changes []FileChange) error {
	from, err := os.OpenRoot(other.Dir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, change := range changes {
		file, err := untrusted.Open(from, change.Path)
		if err != nil {
			return err
		}
		if err := errors.Join(w.putFile(to, change.Path, change.Info.Mode().Perm()|0o600, file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Backdate gives some files the times that they would have in a fresh checkout, where git writes
// each after the one before it. If they stayed newer than all others, make would rebuild what a clone does not.
func (w *Workspace) Backdate(ctx context.Context, paths []string) error {
	listing, err := w.List(ctx, w.head)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	isNew := map[string]bool{}
	for _, name := range paths {
		isNew[name] = true
	}
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(listing)), func(name string) bool { return !listing[name].IsFile() })
	first := slices.IndexFunc(files, func(name string) bool { return !isNew[name] })
	if first < 0 {
		return nil
	}
	before := files[first]
	for _, name := range files {
		if !isNew[name] {
			before = name
			continue
		}
		info, statErr := root.Lstat(before)
		if statErr != nil {
			return statErr
		}
		err = errors.Join(err, root.Chtimes(name, time.Time{}, info.ModTime()))
	}
	return err
}

// put replaces files. It follows no link out of dir and opens nothing that was there.
func (w *Workspace) put(dir string, files map[string][]byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		if err := w.putFile(root, name, 0o644, bytes.NewReader(content)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) putFile(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	if err := w.makeFolders(root, filepath.Dir(name)); err != nil {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	if err := untrusted.Create(root, name, mode, content); err != nil {
		return err
	}
	return w.Give(root.Lchown, name)
}

func (w *Workspace) makeFolders(root *os.Root, dir string) error {
	if dir == "." {
		return nil
	}
	if err := w.makeFolders(root, filepath.Dir(dir)); err != nil {
		return err
	}
	switch info, err := root.Lstat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return errors.Join(root.Mkdir(dir, 0o755), w.Give(root.Lchown, dir))
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s is not a folder", dir)
	default:
		return err
	}
}

func (w *Workspace) makeFoldersIn(dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return w.makeFolders(root, name)
}

func (w *Workspace) exists(name string) bool {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return false
	}
	defer root.Close()
	_, err = root.Lstat(name)
	return err == nil
}

func (w *Workspace) remove(paths []string) error {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range paths {
		if err := root.RemoveAll(name); err != nil {
			return fmt.Errorf("tidy the worktree: %w", err)
		}
	}
	return nil
}

// startOf returns a regular file's first bytes. It follows no link at name.
func startOf(root *os.Root, name string, limit int64) []byte {
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return untrusted.ReadStart(root, name, limit)
}

func idOfBlob(content []byte) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}
