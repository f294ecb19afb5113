package runner

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// leaveFolders makes a repository's cache and mirror, as last used some time ago.
func (f *fixture) leaveFolders(repo string, ago time.Duration) {
	for _, folder := range []string{"mirrors", cachesFolder} {
		dir := filepath.Join(f.data, "runner", folder, repo)
		writeFile(f, filepath.Join(dir, "frozen", "file"), "")
		require.NoError(f, os.Chmod(filepath.Join(dir, "frozen"), 0o500))
		require.NoError(f, os.Chtimes(dir, time.Time{}, time.Now().Add(-ago)))
	}
	f.Cleanup(func() { require.NoError(f, removeTree(f.data)) })
}

// kept lists what is in the caches, the mirrors and the trash, once the chores are done.
func (f *fixture) kept() (folders []string) {
	f.runner.storage.cleanups.Wait()
	for _, folder := range []string{"mirrors", cachesFolder, "trash"} {
		entries, err := os.ReadDir(f.runner.storage.path(folder))
		require.NoError(f, err)
		for _, entry := range entries {
			folders = append(folders, folder+"/"+entry.Name())
		}
	}
	return folders
}

func TestAServingRunnerDeletesUnusedMirrorsAndCaches(t *testing.T) {
	f := newFixture(t)
	f.leaveFolders("old", 14*24*time.Hour+time.Hour)
	f.leaveFolders("recent", 14*24*time.Hour-time.Hour)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	require.NoError(t, f.open().Serve(stopped, Server{URL: "http://" + newDispatcher(f).address, Slots: 1}))
	assert.Equal(t, []string{"mirrors/recent", "warm/recent"}, f.kept())
}

func TestWhatAJobUsesExpiresOnlyFromItsEnd(t *testing.T) {
	f := newFixture(t)
	f.job.Tasks = nil
	f.warmUp(`touch "$HARNESS_CACHE/file"`)
	f.verify(`test -f "$HARNESS_CACHE/file"; git cat-file -e HEAD:README.md; touch -t 200001010000 "$HARNESS_CACHE"`)
	tried := false
	f.onProgress = func(p job.Progress) {
		if strings.HasPrefix(p.Activity, "Verifying") {
			tried = true
			f.runner.storage.preventExpiry(f.job.Repo)() // another job of the repository ends first
			f.runner.storage.expire(time.Now().Add(2 * datadir.MirrorMemory))
		}
	}
	require.True(t, f.succeed().Verify.Passed)
	require.True(t, tried)

	f.runner.storage.expire(time.Now())
	assert.Equal(t, []string{"mirrors/repo", "warm/repo"}, f.kept())
	f.runner.storage.expire(time.Now().Add(2 * datadir.MirrorMemory))
	assert.Empty(t, f.kept())
	f.onProgress = nil
	f.verify("git cat-file -e HEAD:README.md")
	f.succeed()
}
