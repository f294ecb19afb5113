package spec

import (
	"errors"
	"io/fs"
	"path"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

// readFile returns nil for a file that does not exist, and reads none past limit.
func readFile(fsys fs.FS, name string, limit int64) ([]byte, error) {
	info, err := lstat(fsys, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		return nil, linkError(name)
	case !info.Mode().IsRegular():
		return nil, document.Errorf(name, 0, "this must be a file")
	}
	if err := document.CheckSize(name, info.Size(), limit); err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(fsys, name)
	if err == nil && data == nil {
		data = []byte{}
	}
	return data, err
}

// lstat asks the folder about a name that the file system refuses to open.
func lstat(fsys fs.FS, name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(fsys, name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	entries, _ := fs.ReadDir(fsys, path.Dir(name)) // without them, the first error stands
	for _, entry := range entries {
		if entry.Name() == path.Base(name) {
			return entry.Info()
		}
	}
	return nil, err
}

// checkNoLinks wants each part of dir that exists to be a real folder.
func checkNoLinks(fsys fs.FS, dir string) error {
	if parent := path.Dir(dir); parent != "." && parent != dir {
		if err := checkNoLinks(fsys, parent); err != nil {
			return err
		}
	}
	switch info, err := lstat(fsys, dir); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		return linkError(dir)
	case !info.IsDir():
		return document.Errorf(dir, 0, "this must be a folder")
	}
	return nil
}

func linkError(name string) error {
	return document.Errorf(name, 0, "this is a symbolic link, which harness does not follow; put the real thing here")
}
