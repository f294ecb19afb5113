package runner

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/datadir"
)

func TestOnlyStoppedAndUnusedRunnersLoseTheirFolders(t *testing.T) {
	root := t.TempDir()
	in := func(elem ...string) string { return filepath.Join(root, filepath.Join(elem...)) }
	open := func(name string) *Runner {
		r, err := NewLocal(config.Runner{}, in(name), zerolog.Nop())
		require.NoError(t, err)
		return r
	}
	own, busy, used := open("own"), open("busy"), open("used")
	defer busy.Close()
	require.NoError(t, open("old").Close())
	require.NoError(t, os.MkdirAll(in("foreign", storageFolder), 0o700))
	for _, name := range []string{"old", "busy", "used", "foreign"} {
		require.NoError(t, os.Chtimes(in(name, storageFolder), time.Time{}, time.Now().Add(-datadir.MirrorMemory)))
	}
	used.storage.preventExpiry("repo")()
	require.NoError(t, used.Close())

	other := func(name string) datadir.Dir { return datadir.Dir(in(name)) }
	own.KeepExpiring(t.Context(), other("old"), other("busy"), other("used"), other("foreign"))()
	require.NoError(t, own.Close())
	assert.NoDirExists(t, in("old"))
	for _, name := range []string{"busy", "used", "foreign"} {
		assert.DirExists(t, in(name, storageFolder))
	}
	_, err := NewLocal(config.Runner{}, in("busy"), zerolog.Nop())
	assert.ErrorContains(t, err, "another run is under way in this checkout")
}
