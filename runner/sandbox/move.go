package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Move renames to a name that is free. An overlay refuses that for a folder of a lower
// layer, which is then moved by its entries. If it fails, all is back in its place.
func Move(root *os.Root, from, to string) error {
	refusal := root.Rename(from, to)
	if !errors.Is(refusal, syscall.EXDEV) && !errors.Is(refusal, syscall.EACCES) { // a read-only folder may not change its parent
		return refusal
	}
	was, err := root.Lstat(from)
	if err != nil || !was.IsDir() {
		return refusal
	}
	if err := root.Mkdir(to, 0o700); err != nil {
		return err
	}
	err = root.Chmod(from, was.Mode().Perm()|0o700)
	if err == nil {
		err = moveEntries(root, from, to)
	}
	if err == nil {
		err = root.Remove(from)
	}
	if err != nil {
		return errors.Join(err, moveEntries(root, to, from), root.Remove(to), restore(root, from, was))
	}
	_ = restore(root, to, was) // the files have moved, whatever their folder's mode
	return nil
}

func moveEntries(root *os.Root, from, to string) error {
	dir, err := root.OpenFile(from, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	names, err := dir.Readdirnames(0)
	dir.Close()
	for _, name := range names {
		if err := Move(root, from+"/"+name, to+"/"+name); err != nil {
			return err
		}
	}
	return err
}

func restore(root *os.Root, dir string, was fs.FileInfo) error {
	return errors.Join(SandboxOwner().Give(root.Lchown, dir), root.Chmod(dir, was.Mode().Perm()), root.Chtimes(dir, time.Time{}, was.ModTime()))
}
