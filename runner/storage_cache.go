package runner

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"
)

// A cacheVersion is one state of a repository's shared cache. It never changes: a warm-up makes the next.
type cacheVersion struct {
	// Key names the warm-up that made it.
	Key string `json:"key"`
	// Image is the digest of the image that it was made in, if any. What one system has built may not suit another.
	Image string `json:"image,omitempty"`
	// Snapshot names the snapshot that it was made on, if any. It has that snapshot's files, which would show through any other.
	Snapshot string `json:"snapshot,omitempty"`
	// Folder is empty if the warm-up left nothing that could be kept.
	Folder string    `json:"folder"`
	Bytes  int64     `json:"bytes"`
	MadeAt time.Time `json:"madeAt,omitzero"`
}

const cachesFolder, currentVersionFile = "warm", "current.json"

// caches has each repository's shared cache.
type caches struct {
	storage *storage

	mu sync.Mutex
	// readers counts the rooms that use each version's folder.
	readers map[string]int
}

func (c *caches) path(repo string, elem ...string) string {
	return c.storage.path(append([]string{cachesFolder, repo}, elem...)...)
}

// current is zero for a repository that has no cache.
func (c *caches) current(repo string) (g cacheVersion) {
	record, _ := os.ReadFile(c.path(repo, currentVersionFile))
	if json.Unmarshal(record, &g) != nil {
		return cacheVersion{}
	}
	if _, err := os.Stat(c.path(repo, g.Folder)); err != nil {
		return cacheVersion{}
	}
	return g
}

// borrow keeps a repository's current version until release is called.
func (c *caches) borrow(repo string) (g cacheVersion, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g = c.current(repo)
	c.readers[g.Folder]++
	return g, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.readers[g.Folder]--
		if c.readers[g.Folder] == 0 {
			delete(c.readers, g.Folder)
			c.sweep(repo)
		}
	}
}

// dropIfOtherImage drops a cache that was made in another image, so that the next warm-up is due.
func (c *caches) dropIfOtherImage(repo, image string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current := c.current(repo); current.Key != "" && current.Image != image {
		_ = os.Remove(c.path(repo, currentVersionFile)) // if it stays, no room of this image borrows it
		c.sweep(repo)
	}
}

// sweep discards the versions that are neither current nor in use.
func (c *caches) sweep(repo string) {
	current := c.current(repo)
	entries, _ := os.ReadDir(c.path(repo)) // what cannot be listed expires with the repository
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != current.Folder && c.readers[entry.Name()] == 0 {
			c.storage.discard(c.path(repo, entry.Name()))
		}
	}
}

// save makes a folder of so many bytes a repository's cache, unless that is over the limit of
// all caches together. To make room, it drops those of the repositories that had a job longest ago.
func (c *caches) save(repo string, g cacheVersion, dir string, bytes, limit int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := os.MkdirAll(c.path(repo), 0o700); err != nil {
		return err
	}
	if bytes <= limit {
		g.Folder, g.Bytes, g.MadeAt = rand.Text(), bytes, time.Now()
		if err := os.Rename(dir, c.path(repo, g.Folder)); err != nil {
			return err
		}
	}
	record, _ := json.Marshal(g) // strings and numbers always encode
	err := renameio.WriteFile(c.path(repo, currentVersionFile), record, 0o600)
	c.sweep(repo)
	c.trim(limit)
	return err
}

func (c *caches) trim(limit int64) {
	repos, _ := os.ReadDir(c.storage.path(cachesFolder))
	usedAt := func(repo os.DirEntry) (at time.Time) {
		if info, err := repo.Info(); err == nil {
			at = info.ModTime()
		}
		return at
	}
	slices.SortFunc(repos, func(a, b os.DirEntry) int { return usedAt(b).Compare(usedAt(a)) })
	for _, repo := range repos {
		bytes := c.current(repo.Name()).Bytes
		if bytes <= limit {
			limit -= bytes
			continue
		}
		_ = os.Remove(c.path(repo.Name(), currentVersionFile)) // if it stays, so does its folder
		c.sweep(repo.Name())
	}
}

// cacheUse is what a room's own cache has at first.
type cacheUse int

const (
	// borrowCache shows the shared cache, by an overlay where the host has those.
	borrowCache cacheUse = iota
	// copyCache leaves a whole cache in the room's folder, for a warm-up.
	copyCache
	emptyCache
)

// borrowCache returns the shared cache that a room begins with, which is zero for none. An empty one is not worth an overlay.
func (r *room) borrowCache(use cacheUse) cacheVersion {
	shared, release := r.space.runner.storage.caches.borrow(r.space.repo)
	r.onClose = append(r.onClose, release)
	suits := shared.Image == r.space.imageDigest() && shared.Snapshot == r.layers.snapshot.id()
	if use == emptyCache || shared.Folder == "" || shared.Bytes == 0 || !suits || shared.Bytes > r.space.runner.cacheLimit {
		return cacheVersion{}
	}
	return shared
}
