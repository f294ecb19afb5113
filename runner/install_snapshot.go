package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/runner/shelf"
)

// A snapshot is what run.install wrote to a room's worktree, home and cache. A room's own files lie on top of it.
type snapshot struct {
	*shelf.Item
	// isOnTop means that it began as a copy of the default branch's.
	isOnTop bool
}

// id is empty for a nil snapshot. One that is made again gets another, since the same files may then install other versions.
func (s *snapshot) id() string {
	if s == nil {
		return ""
	}
	return s.MadeAt.UTC().Format(time.RFC3339Nano)
}

// has reports whether anything is at a path of the worktree, or in its way. A nil snapshot has nothing.
func (s *snapshot) has(file string) bool {
	if s == nil {
		return false
	}
	_, err := os.Lstat(filepath.Join(s.Dir, workFolder, file))
	return !errors.Is(err, fs.ErrNotExist)
}

// additions lists what it adds to a commit's files, with a whole folder as one path that ends in a slash.
func (s *snapshot) additions(tracked git.Listing) (paths []string, err error) {
	folders := map[string]bool{".": true}
	for file := range tracked {
		for dir := path.Dir(file); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	err = fs.WalkDir(os.DirFS(filepath.Join(s.Dir, workFolder)), ".", func(name string, entry fs.DirEntry, err error) error {
		_, isTracked := tracked[name]
		switch {
		case err != nil || folders[name]:
			return err
		case entry.IsDir():
			if !isTracked {
				paths = append(paths, name+"/")
			}
			return fs.SkipDir
		case !isTracked:
			paths = append(paths, name)
		}
		return nil
	})
	return paths, err
}

// saveSnapshot moves what an install wrote into a snapshot's folder. The room's processes must have ended.
func (r *room) saveSnapshot(ctx context.Context, from installInput, dir string) error {
	for _, name := range layeredFolders {
		if err := vetInstalled(ctx, r.path(name), name, from.secrets); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(r.tree.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for file := range from.files {
		_ = root.Remove(file) // if it stays, a room's own hides it
	}
	err = removeTree(filepath.Join(r.tree.Dir, ".git"))
	for _, name := range layeredFolders {
		err = errors.Join(err, os.Chmod(r.path(name), 0o700), os.Rename(r.path(name), filepath.Join(dir, name)))
	}
	return err
}

// vetInstalled makes all in a folder readable by its owner, so that it can be searched and copied, and refuses it if it holds a secret.
func vetInstalled(ctx context.Context, dir, title string, variables []string) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err := errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		needed := fs.FileMode(0o400)
		if info.IsDir() {
			needed = 0o500
		}
		if info.Mode()&needed != needed && entry.Type() != fs.ModeSymlink {
			if err := os.Chmod(file, info.Mode()|needed); err != nil {
				return err
			}
		}
		return refuseSecrets(file, title+file[len(dir):], entry.Type(), variables)
	})
}
