package lfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A Folder holds objects as git-lfs lays them out. Many may use it at once, and all may read what it holds.
type Folder string

// Path is where an object is, if the folder has it.
func (f Folder) Path(p Pointer) string { return filepath.Join(string(f), p.OID[:2], p.OID[2:4], p.OID) }

// Has reads the whole object, and counts as a use of it.
func (f Folder) Has(p Pointer) bool {
	file, err := os.Open(f.Path(p))
	if err != nil {
		return false
	}
	defer file.Close()
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // at worst, it expires early
	_, err = p.Copy(io.Discard, file)
	return err == nil
}

// Make makes the folder itself.
func (f Folder) Make() error { return makeReadable(string(f)) }

// makeReadable overrides the umask.
func makeReadable(dir string) error {
	return errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o755))
}

// Put is a Receiver.
func (f Folder) Put(p Pointer, content io.Reader) error {
	dir := filepath.Dir(f.Path(p))
	if err := errors.Join(makeReadable(filepath.Dir(dir)), makeReadable(dir)); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "incoming-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = p.Copy(file, content)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.Path(p))
}

// Expire deletes the objects that nobody has used since a time.
func (f Folder) Expire(since time.Time) {
	names, _ := fs.Glob(os.DirFS(string(f)), "*/*/*") // the pattern is sound
	for _, name := range names {
		file := filepath.Join(string(f), name)
		if info, err := os.Lstat(file); err == nil && info.ModTime().Before(since) {
			_ = os.Remove(file) // or it waits for the next time
		}
	}
}
