// Package datadir lays out the server's data folder.
package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Dir is the absolute path of a data folder. Apart from a SQLite database and the key of an App that the set-up made, all in it can be made again.
type Dir string

// Check refuses a path that would put the folder where nobody meant it to be.
func Check(path string) error {
	switch {
	case strings.TrimSpace(path) == "":
		return errors.New("HARNESS_DATA_DIR is empty; give it a value, or leave it out for the default")
	case strings.HasPrefix(path, "~"):
		return fmt.Errorf("HARNESS_DATA_DIR is %q, and no shell has expanded its ~; give the full path", path)
	}
	return nil
}

// Make creates the folder and those in it.
func Make(path string) (Dir, error) {
	if err := Check(path); err != nil {
		return "", err
	}
	path, err := filepath.Abs(path)
	held, _ := os.ReadDir(path)
	if err == nil {
		err = os.MkdirAll(filepath.Join(path, "bundles"), 0o700)
	}
	if err == nil {
		err = probe(path)
	}
	// People start a server inside a checkout, where `git add .` would take the App's key.
	// A folder that held anything may be the checkout itself.
	if err == nil && len(held) == 0 {
		err = os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("cannot write in the data folder: %w; let this user write there, or choose another with --data-dir", err)
	}
	return Dir(path), nil
}

// probe finds out now whether a folder that exists takes files.
func probe(dir string) error {
	file, err := os.CreateTemp(dir, "probe-")
	if err != nil {
		return &os.PathError{Op: "write", Path: dir, Err: errors.Unwrap(err)}
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// Occupy keeps other servers out of the folder until leave is called. The name
// is that of each server that has used it, so none of those is still running.
func (d Dir) Occupy() (name string, leave func() error, err error) {
	lock := flock.New(filepath.Join(string(d), "server.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return "", nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return "", nil, fmt.Errorf("another server is using the data folder %s; stop it, or choose another with --data-dir", d)
	}
	name, err = d.name()
	if err != nil {
		return "", nil, errors.Join(err, lock.Unlock())
	}
	leftovers, _ := filepath.Glob(d.Bundle("*")) // a folder whose name is no pattern keeps them
	for _, file := range leftovers {
		_ = os.Remove(file)
	}
	return name, lock.Unlock, nil
}

func (d Dir) name() (string, error) {
	file := filepath.Join(string(d), "server.name")
	name, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(name) == 0 {
		name = []byte(rand.Text())
		err = renameio.WriteFile(file, name, 0o600)
	}
	return string(name), err
}

// Database is the default SQLite file.
func (d Dir) Database() string { return filepath.Join(string(d), "harness.db") }

func (d Dir) mirrors() string { return filepath.Join(string(d), "mirrors") }

// Mirror is a repository's bare mirror, which can be deleted at any time.
func (d Dir) Mirror(repo string) string { return filepath.Join(d.mirrors(), repo+".git") }

// Bundle holds a copy of a job's work while it is being published.
func (d Dir) Bundle(job string) string { return filepath.Join(string(d), "bundles", job+".bundle") }
