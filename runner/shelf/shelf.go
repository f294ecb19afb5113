// Package shelf keeps folders that are slow to make and never change, such as images and snapshots, within a limit on their size.
// It is a part of the program, and no API.
package shelf

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
)

// Each item has a folder with these. Its record is written last, and has the time of its last use.
const filesFolder, recordFile = "files", "record.json"

// A Shelf is safe for many jobs at once, of one process.
type Shelf struct {
	dir     string
	limit   int64
	discard func(dir string)

	mu    sync.Mutex
	items map[string]*entry
	// busy has the keys that someone is checking or making.
	busy map[string]chan struct{}
}

type record struct {
	Key    string    `json:"key"`
	MadeAt time.Time `json:"madeAt"`
	survey
}

type entry struct {
	record
	dir    string
	usedAt time.Time
	users  int
}

// An Item stays on disk until it is released. Nobody may change its files.
type Item struct {
	Key, Dir string
	Bytes    int64
	MadeAt   time.Time
	// Release may be called more than once.
	Release func()
}

// Open takes over what is whole in dir. discard deletes a folder, and may finish that later.
func Open(dir string, limit int64, discard func(dir string)) (*Shelf, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(dir)
	s := &Shelf{dir: dir, limit: limit, discard: discard, items: map[string]*entry{}, busy: map[string]chan struct{}{}}
	for _, folder := range folders {
		e := &entry{dir: filepath.Join(dir, folder.Name())}
		if e.load() && s.items[e.Key] == nil {
			s.items[e.Key] = e
		} else {
			discard(e.dir)
		}
	}
	s.trim()
	return s, err
}

func (e *entry) load() bool {
	file := filepath.Join(e.dir, recordFile)
	text, _ := os.ReadFile(file)
	info, err := os.Stat(file)
	if err != nil || json.Unmarshal(text, &e.record) != nil {
		return false
	}
	e.usedAt = info.ModTime()
	return true
}

// ErrMissing is Get's answer to a caller that cannot make the item.
var ErrMissing = errors.New("it has not been made")

// Get lends the item of a key. If that is missing or damaged, fill makes it in an empty folder, which is
// then the item's Dir. Others who want it meanwhile wait, and try for themselves if that fails. fill may be nil.
func (s *Shelf) Get(ctx context.Context, key string, fill func(dir string) error) (*Item, error) {
	done, err := s.takeTurn(ctx, key)
	if err != nil {
		return nil, err
	}
	defer done()
	if item, err := s.lendIntact(ctx, key); item != nil || err != nil {
		return item, err
	}
	if fill == nil {
		return nil, ErrMissing
	}
	e := &entry{record: record{Key: key}, dir: filepath.Join(s.dir, rand.Text())}
	if err := e.make(ctx, fill); err != nil {
		s.discard(e.dir)
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[key] = e
	item := s.lend(e)
	s.trim()
	return item, nil
}

func (s *Shelf) takeTurn(ctx context.Context, key string) (done func(), err error) {
	for {
		s.mu.Lock()
		others, isBusy := s.busy[key]
		if !isBusy {
			break
		}
		s.mu.Unlock()
		select {
		case <-others:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	defer s.mu.Unlock()
	s.busy[key] = make(chan struct{})
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.busy[key])
		delete(s.busy, key)
	}, nil
}

// lendIntact returns nil for an item that is missing, and forgets one that is damaged.
func (s *Shelf) lendIntact(ctx context.Context, key string) (*Item, error) {
	s.mu.Lock()
	e := s.items[key]
	if e == nil {
		s.mu.Unlock()
		return nil, nil
	}
	item := s.lend(e)
	s.mu.Unlock()
	found, err := surveyOf(ctx, item.Dir)
	if err == nil && found.Digest == e.Digest {
		return item, nil
	}
	if err == nil {
		s.mu.Lock()
		s.drop(e)
		s.mu.Unlock()
	}
	item.Release()
	return nil, err
}

func (e *entry) make(ctx context.Context, fill func(dir string) error) (err error) {
	files := filepath.Join(e.dir, filesFolder)
	if err := os.MkdirAll(files, 0o700); err != nil {
		return err
	}
	if err := fill(files); err != nil {
		return err
	}
	e.MadeAt = time.Now()
	e.survey, err = surveyOf(ctx, files)
	if err != nil {
		return err
	}
	text, _ := json.Marshal(e.record) // strings and numbers always encode
	return renameio.WriteFile(filepath.Join(e.dir, recordFile), text, 0o600)
}

func (s *Shelf) lend(e *entry) *Item {
	e.users++
	e.touch()
	return &Item{Key: e.Key, Dir: filepath.Join(e.dir, filesFolder), Bytes: e.Bytes, MadeAt: e.MadeAt, Release: sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		e.users--
		e.touch()
		if s.items[e.Key] != e {
			s.drop(e)
		}
		s.trim()
	})}
}

func (e *entry) touch() {
	e.usedAt = time.Now()
	_ = os.Chtimes(filepath.Join(e.dir, recordFile), time.Time{}, e.usedAt) // at worst, it goes early
}

// drop leaves the files to those who still use them.
func (s *Shelf) drop(e *entry) {
	if s.items[e.Key] == e {
		delete(s.items, e.Key)
	}
	_ = os.Remove(filepath.Join(e.dir, recordFile)) // or it goes with the folder
	if e.users == 0 {
		s.discard(e.dir)
	}
}

// trim drops the items that were used longest ago. One that could never fit pushes out no other.
func (s *Shelf) trim() {
	var total int64
	oldestFirst := slices.SortedFunc(maps.Values(s.items), func(a, b *entry) int { return a.usedAt.Compare(b.usedAt) })
	for _, e := range oldestFirst {
		if e.Bytes <= s.limit {
			total += e.Bytes
		}
	}
	for _, e := range oldestFirst {
		switch {
		case e.users > 0:
		case e.Bytes > s.limit:
			s.drop(e)
		case total > s.limit:
			s.drop(e)
			total -= e.Bytes
		}
	}
}

// Keys lists those with a prefix, the newest item's first.
func (s *Shelf) Keys(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(s.items)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
	slices.SortFunc(keys, func(a, b string) int { return s.items[b].MadeAt.Compare(s.items[a].MadeAt) })
	return keys
}

// Forget drops an item that another has replaced.
func (s *Shelf) Forget(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.items[key]; e != nil {
		s.drop(e)
	}
}

// Expire drops the items that nobody has used since a time.
func (s *Shelf) Expire(since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.items {
		if e.users == 0 && e.usedAt.Before(since) {
			s.drop(e)
		}
	}
}
