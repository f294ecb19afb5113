package shelf

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const unit = 64 << 10

type fixture struct {
	*testing.T
	*Shelf
	made atomic.Int64
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t}
	f.open(t.TempDir())
	return f
}

func (f *fixture) open(dir string) {
	var err error
	f.Shelf, err = Open(dir, 3*unit, func(dir string) { assert.NoError(f, os.RemoveAll(dir)) })
	require.NoError(f, err)
}

func (f *fixture) get(key string, units int) *Item {
	item, err := f.Get(f.Context(), key, func(dir string) error {
		f.made.Add(1)
		return os.WriteFile(filepath.Join(dir, "file"), make([]byte, units*unit), 0o644)
	})
	require.NoError(f, err)
	return item
}

func TestManyWhoWantAnItemMakeItOnce(t *testing.T) {
	f := newFixture(t)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { f.get("a", 1).Release() })
	}
	all.Wait()
	f.open(f.dir)
	f.get("a", 1)
	assert.EqualValues(t, 1, f.made.Load())
}

func TestTheLeastRecentlyUsedGoFirstAndNeverOneInUse(t *testing.T) {
	f := newFixture(t)
	held := f.get("held", 1)
	for _, key := range []string{"a", "b", "a", "c"} {
		f.get(key, 1).Release()
	}
	assert.Equal(t, []string{"c", "a", "held"}, f.Keys(""))
	huge := f.get("huge", 4)
	assert.DirExists(t, huge.Dir)
	huge.Release()
	assert.NoDirExists(t, huge.Dir)
	assert.Equal(t, []string{"c", "a", "held"}, f.Keys(""))
	f.Expire(time.Now())
	assert.Equal(t, []string{"held"}, f.Keys(""))
	f.Forget("held")
	assert.DirExists(t, held.Dir)
	held.Release()
	assert.NoDirExists(t, held.Dir)
}

func TestADamagedOrHalfMadeItemIsMadeAgain(t *testing.T) {
	for name, damage := range map[string]func(dir string) error{
		"cut short": func(dir string) error { return os.Truncate(dir+"/file", 1) },
		"rewritten": func(dir string) error { return os.Chtimes(dir+"/file", time.Time{}, time.Now().Add(time.Second)) },
		"renamed":   func(dir string) error { return os.Rename(dir+"/file", dir+"/other") },
		"added to":  func(dir string) error { return os.Mkdir(dir+"/more", 0o755) },
		"gone":      os.RemoveAll,
		"no record": func(dir string) error { return os.Truncate(filepath.Join(dir, "..", recordFile), 3) },
	} {
		f := newFixture(t)
		first := f.get("a", 1)
		first.Release()
		require.NoError(t, damage(first.Dir))
		f.open(f.dir)
		assert.FileExists(t, f.get("a", 1).Dir+"/file", name)
		assert.EqualValues(t, 2, f.made.Load(), name)
		assert.NoDirExists(t, filepath.Dir(first.Dir), name)
	}
	f := newFixture(t)
	_, err := f.Get(t.Context(), "a", func(string) error { return errors.ErrUnsupported })
	require.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = f.Get(t.Context(), "a", nil)
	require.ErrorIs(t, err, ErrMissing)
}
