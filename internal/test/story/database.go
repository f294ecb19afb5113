package story

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/store"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// cluster has the databases of the stories below TestOnPostgres.
var cluster atomic.Pointer[testenv.Postgres]

// OnPostgres is the body of a package's TestOnPostgres. It tells each story on a database of its own.
func OnPostgres(t *testing.T, stories map[string]func(*testing.T)) {
	t.Parallel()
	cluster.Store(testenv.StartPostgres(t))
	for name, tell := range stories {
		t.Run(name, tell)
	}
}

// databaseFor is empty, which means SQLite, for all other stories.
func databaseFor(t Reporter) string {
	if test, ok := t.(*testing.T); ok && strings.HasPrefix(test.Name(), "TestOnPostgres/") {
		return cluster.Load().NewDatabase(test)
	}
	return ""
}

// emptyDatabase is a SQLite file that is migrated already, which spares each story a tenth of its time.
var emptyDatabase = sync.OnceValues(func() ([]byte, error) {
	if err := os.MkdirAll(scratchDir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(scratchDir, "empty.db")
	db, err := store.Open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	if err := db.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

// prepareDatabase does nothing if the story has a data folder or a database of its own.
func (s *Story) prepareDatabase() {
	if s.Settings.DatabaseURL != "" || os.Mkdir(s.Settings.DataDir, 0o700) != nil {
		return
	}
	empty, err := emptyDatabase()
	s.Must(err)
	s.Must(os.WriteFile(datadir.Dir(s.Settings.DataDir).Database(), empty, 0o600))
}
