// Package untrusted opens files that an agent could have replaced.
package untrusted

import (
	"errors"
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
