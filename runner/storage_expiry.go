package runner

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/lib/pause"
)

const expireEvery = time.Hour

// repoFolders each have one folder for a repository, whose time is that of its last use.
var repoFolders = []string{"mirrors", cachesFolder}

// preventExpiry keeps a repository's folders from expiring. A turn at the mirror would
// not do: a worktree reads the mirror's objects for as long as its job runs.
func (s *storage) preventExpiry(repo string) (release func()) {
	count := func(change int) {
		s.holdsMu.Lock()
		defer s.holdsMu.Unlock()
		s.holds[repo] += change
		if s.holds[repo] == 0 {
			delete(s.holds, repo)
		}
		touch(s.dir)
		for _, folder := range repoFolders {
			touch(s.path(folder, repo))
		}
	}
	count(1)
	return func() { count(-1) }
}

func touch(dir string) {
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // at worst, it expires early
}

func expired(dir string, at time.Time) bool {
	info, err := os.Lstat(dir)
	return err == nil && at.Sub(info.ModTime()) >= datadir.MirrorMemory
}

// expire discards the folders that have been out of use for too long at a time.
func (s *storage) expire(at time.Time) {
	s.shelf.Expire(at.Add(-datadir.MirrorMemory))
	s.holdsMu.Lock()
	defer s.holdsMu.Unlock()
	for _, folder := range append([]string{unsentFolder}, repoFolders...) {
		entries, _ := os.ReadDir(s.path(folder)) // what cannot be listed waits for the next time
		for _, entry := range entries {
			if dir := s.path(folder, entry.Name()); s.holds[entry.Name()] == 0 && expired(dir, at) {
				s.discard(dir)
			} else if folder == "mirrors" && s.holds[entry.Name()] == 0 {
				s.lfsFolder(entry.Name()).Expire(at.Add(-datadir.MirrorMemory))
			}
		}
	}
}

// expireOther discards another runner's folder if that is stopped, and has been out of use for too long.
func (s *storage) expireOther(dataDir string, at time.Time) {
	dir := filepath.Join(dataDir, storageFolder)
	if !expired(dir, at) {
		return
	}
	// A folder without the lock's file is no runner's.
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if locked, _ := lock.TryLock(); locked {
		s.discard(dir)
		_ = os.Remove(dataDir) // it stays if it holds anything else
	}
}

// KeepExpiring deletes the mirrors and caches that no job has used for 14 days, at once and
// then hourly, until stop is called. Serve does so itself. Of the data folders in
// others, it deletes all the files of a runner that is stopped and has had no job for as long.
func (r *Runner) KeepExpiring(ctx context.Context, others ...datadir.Dir) (stop func()) {
	expire := func(context.Context) {
		r.storage.expire(time.Now())
		for _, dataDir := range others {
			r.storage.expireOther(string(dataDir), time.Now())
		}
	}
	expire(ctx)
	return pause.Repeat(ctx, expireEvery, expire)
}
