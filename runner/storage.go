package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/runner/shelf"
)

const storageFolder, lockFile, shelfFolder = "runner", "lock", "environments"

var errInUse = errors.New("another runner is using")

// storage is a runner's folder:
//
//	jobs/N/       a running job's rooms
//	trash/        those of finished jobs, and what has expired, until they are deleted
//	outgoing/     bundles on their way to the server
//	environments/ images, snapshots and shared checkouts
//	unsent/       LFS files that the forge did not take
//	mirrors/REPO  warm/REPO  logs/
type storage struct {
	dir  string
	lock *flock.Flock
	log  zerolog.Logger

	// holds counts the running jobs of each repository.
	holds   map[string]int
	holdsMu sync.Mutex

	mirrors  datadir.Mirrors
	caches   caches
	shelf    *shelf.Shelf
	cleanups sync.WaitGroup
	// closing ends the clean-ups that can wait for another day.
	closing        context.Context
	cancelCleanups context.CancelFunc
}

func openStorage(dataDir string, log zerolog.Logger) (*storage, error) {
	if err := os.MkdirAll(filepath.Join(dataDir, storageFolder), 0o700); err != nil {
		return nil, err
	}
	// A sandbox has the same paths as the host, but not its links.
	dataDir, err := filepath.Abs(dataDir)
	if err == nil {
		dataDir, err = filepath.EvalSymlinks(dataDir)
	}
	if err != nil {
		return nil, err
	}
	s := &storage{dir: filepath.Join(dataDir, storageFolder), log: log, holds: map[string]int{}}
	s.caches.storage, s.caches.readers = s, map[string]int{}
	s.lock = flock.New(s.path(lockFile))
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", s.dir, err)
	} else if !locked {
		return nil, fmt.Errorf("%w %s; stop it, or give this one a data folder of its own", errInUse, dataDir)
	}
	s.closing, s.cancelCleanups = context.WithCancel(context.Background())
	if err := s.removeStale(); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// removeStale removes what a killed runner left.
func (s *storage) removeStale() error {
	locks, _ := fs.Glob(os.DirFS(s.dir), "mirrors/*/"+jobRefs+"*.lock")
	for _, name := range append(locks, "jobs", "trash", "outgoing") {
		if err := removeTree(s.path(name)); err != nil {
			return err
		}
	}
	for _, name := range []string{"jobs", "trash", "outgoing", "mirrors", cachesFolder, "logs"} {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return err
		}
	}
	s.discard(s.path("caches")) // any branch could write to these
	return nil
}

func (s *storage) close() error {
	s.cancelCleanups()
	s.cleanups.Wait()
	return s.lock.Close()
}

func (s *storage) path(elem ...string) string {
	return filepath.Join(s.dir, filepath.Join(elem...))
}

// jobDir is the folder of one running job.
type jobDir string

func (p jobDir) path(name string) string { return filepath.Join(string(p), name) }

// newJobDir takes the lowest free number. Build caches go by path, so they hit
// only if the next job's worktree is where the last one's was.
func (s *storage) newJobDir() (jobDir, error) {
	for number := 1; ; number++ {
		dir := s.path("jobs", strconv.Itoa(number))
		if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
			return jobDir(dir), err
		}
	}
}

// discard frees a folder's name at once. Deleting its files can take seconds, which a
// cancelled job does not have.
func (s *storage) discard(folder string) {
	trash := s.path("trash", rand.Text())
	remove := func(dir string) {
		if err := removeTree(dir); err != nil {
			s.log.Warn().Err(err).Msg("A worktree, mirror or cache could not be deleted")
		}
	}
	if os.Rename(folder, trash) != nil {
		remove(folder)
		return
	}
	s.cleanups.Go(func() { remove(trash) })
}

// removeTree also removes read-only folders, such as those of Go's module cache.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
