// Package untrusted reads and writes files that an agent could have replaced.
package untrusted

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ErrNotRegular is the error for a folder, a FIFO or a device.
var ErrNotRegular = errors.New("not a regular file")

// Open opens a regular file for reading. It never leaves root, does not hang
// on a FIFO, and does not take a terminal for the process's own.
func Open(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, ErrNotRegular
	}
	return file, nil
}

// ReadStart returns the first bytes of a regular file. What cannot be read counts as empty.
func ReadStart(root *os.Root, name string, limit int64) []byte {
	file, err := Open(root, name)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, limit))
	return start
}

// Create writes a new file, and leaves none if it cannot write all of it. It opens
// nothing that was there: it fails with fs.ErrExist if anything has the name, even a broken link.
func Create(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}
