package runner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"

	"github.com/agentharness/agent-harness/runner/sandbox"
)

// hiddenSettings holds a branch's agent settings while the agent runs, so that it
// does not obey them. Setup and verify see them, and commits keep them.
type hiddenSettings struct {
	root  *os.Root
	dir   string
	paths []string
}

func hideSettings(worktree string, paths []string) (*hiddenSettings, error) {
	root, err := os.OpenRoot(worktree)
	if err != nil {
		return nil, err
	}
	a := &hiddenSettings{root: root, dir: ".git/aside-" + rand.Text()}
	for _, name := range paths {
		if _, err := root.Lstat(name); err != nil {
			continue
		}
		if err := errors.Join(root.MkdirAll(a.dir, 0o700), sandbox.Move(root, name, a.storedAt(len(a.paths)))); err != nil {
			return nil, errors.Join(fmt.Errorf("set %s aside: %w", name, err), a.restore())
		}
		a.paths = append(a.paths, name)
	}
	return a, nil
}

func (a *hiddenSettings) storedAt(i int) string { return path.Join(a.dir, strconv.Itoa(i)) }

func (a *hiddenSettings) restore() error {
	defer a.root.Close()
	var problems []error
	for i, name := range a.paths {
		if err := errors.Join(a.root.MkdirAll(path.Dir(name), 0o755), a.move(a.storedAt(i), name)); err != nil {
			problems = append(problems, fmt.Errorf("put %s back: %w", name, err))
		}
	}
	_ = a.root.RemoveAll(a.dir) // it goes with the worktree at the latest
	return errors.Join(problems...)
}

// move keeps what the agent has written in the meantime, and fills in the rest.
func (a *hiddenSettings) move(from, to string) error {
	written, err := a.root.Lstat(to)
	if err != nil {
		return a.root.Rename(from, to)
	}
	if kept, err := a.root.Lstat(from); err != nil || !kept.IsDir() || !written.IsDir() {
		return err
	}
	entries, err := fs.ReadDir(a.root.FS(), from)
	for _, entry := range entries {
		err = errors.Join(err, a.move(path.Join(from, entry.Name()), path.Join(to, entry.Name())))
	}
	return err
}
