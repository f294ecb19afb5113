package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// Open opens or creates the SQLite database at an absolute path, and migrates it.
func Open(ctx context.Context, path string) (*Store, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // so that each way to the file leads to the same lock
	}
	lock := flock.New(path + ".lock")
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the database: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another server is using the database %s; stop it, or give both a PostgreSQL database in HARNESS_DATABASE_URL", path)
	}
	// SQLite would let every user read a new file, and gives its other files this one's mode. It reports any fault.
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	// FULL, because a webhook is answered as soon as its transaction commits.
	const options = "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=journal_size_limit(67108864)&_txlock=immediate"
	db, urgent := openInTurns(sqliteAddress(path, options))
	s := &Store{db: db, urgent: urgent, server: "only", release: lock.Unlock,
		dialect: dialect{goose: goose.DialectSQLite3, river: riversqlite.New(db), types: strings.NewReplacer(),
			among: " IN (SELECT CAST(value AS %s) FROM json_each($2))", elements: "json_each($2)"}}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database %s: %w", path, err), s.Close())
	}
	return s, nil
}

func sqliteAddress(path, options string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(10000)&" + options}).String()
}

// SQLitePath returns the absolute path of the file that a database URL names,
// which is fallback for an empty one. It reports false for PostgreSQL's.
func SQLitePath(url, fallback string) (string, bool) {
	path, ok := strings.CutPrefix(cmp.Or(url, "sqlite:"+fallback), "sqlite:")
	path = strings.TrimPrefix(path, "//")
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return path, ok
}
