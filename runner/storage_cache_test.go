package runner

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

// warmUp fills the shared cache with a command, at the fixture's base.
func (f *fixture) warmUp(setup string) {
	j := f.job
	j.Warmup = &job.Warmup{Commit: j.Base, Install: j.Install, Setup: setup}
	require.NoError(f, f.open().fetchForWarmup(f.Context(), j, git.Remote{URL: f.origin}))
	require.NoError(f, f.runner.warmUp(f.Context(), j))
}

func TestARoomSeesTheWarmCacheAndLeavesItAsItWas(t *testing.T) {
	t.Parallel()
	const spoil = `cd "$HARNESS_CACHE"; test "$(ls)" = warm; test "$(cat warm/file)" = trunk; echo room >> warm/file; touch planted; chmod 500 .`
	for name, newFixture := range map[string]func(testing.TB) *fixture{"none": newFixture, "overlay": newSandboxedFixture, "copy": newSandboxedFixture, "image": newImageFixture} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.do(scripted.Run("(set -e; " + spoil + ") && touch a"))
			f.verify(spoil)
			f.open().lacksOverlays.Store(name == "copy")
			f.warmUp(`mkdir "$HARNESS_CACHE/warm"; echo trunk > "$HARNESS_CACHE/warm/file"`)
			f.succeed()
			f.succeed()
			t.Log("Overlays are lacking:", f.runner.lacksOverlays.Load())
		})
	}
}

func TestARunnerWarmsTheCacheAtTheDefaultBranchWhenASlotIsFree(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		const fill = `git log -1 --format=%H >> "$HARNESS_CACHE/commits"`
		trunk := f.job.Base
		f.commit(map[string]string{"branch": "x"})
		f.job.Setup, f.job.Warmup = fill, &job.Warmup{Commit: trunk, Setup: fill, Commands: []string{"false"}}
		f.do(scripted.Run(`cp "$HARNESS_CACHE/commits" seen`))
		d := newDispatcher(f)
		d.serve(t.Context(), Server{Slots: 1})
		require.Nil(t, (<-d.results).Stop)
		require.Eventually(t, func() bool { return !f.runner.needsWarmup(f.job) }, patience, patience/10000)

		d.queue <- f.job
		result := <-d.results
		f.git("fetch", "--quiet", d.bundle, job.BundleRef)
		assert.Equal(t, []string{trunk, f.job.Base}, strings.Fields(f.file(result, "seen")), "the warm-up's, and its own setup's")
	})
}

func TestCachesKeepToTheirLimitTogether(t *testing.T) {
	f := newFixture(t)
	f.settings.CacheSize = "3MB"
	fill := func(repo, bytes string) {
		f.job.Repo = repo
		f.warmUp(`head -c ` + bytes + ` /dev/zero > "$HARNESS_CACHE/` + bytes + `"`)
	}
	files := func(repo string) (names []string) {
		caches := &f.runner.storage.caches
		if folder := caches.current(repo).Folder; folder != "" {
			entries, _ := os.ReadDir(caches.path(repo, folder))
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
		}
		return names
	}
	fill("a", "1000000")
	fill("b", "1000000")
	fill("b", "800000")
	assert.Equal(t, [][]string{{"1000000"}, {"1000000", "800000"}}, [][]string{files("a"), files("b")})
	fill("b", "900000")
	assert.Equal(t, []string{"900000"}, files("b"), "one that has grown to half the limit begins again")
	fill("c", "1400000")
	assert.Equal(t, [][]string{nil, {"900000"}, {"1400000"}}, [][]string{files("a"), files("b"), files("c")})
	fill("d", "4000000")
	assert.Equal(t, [][]string{{"900000"}, nil}, [][]string{files("b"), files("d")})
	f.runner.storage.cleanups.Wait()
	generations, err := os.ReadDir(f.runner.storage.caches.path("b"))
	require.NoError(t, err)
	assert.Len(t, generations, 2, "one folder, and its record")
}

func TestCachesThatAnyBranchCouldWriteAreDeleted(t *testing.T) {
	f := newFixture(t)
	planted := writeFile(t, f.data+"/runner/caches/repo/planted", "x")
	f.open()
	assert.NoFileExists(t, planted)
}

// Poetry, for one, keeps what it installs in the cache.
func TestTheWarmCacheBringsBackNothingOfAnotherInstall(t *testing.T) {
	withAndWithoutOverlays(t, func(t *testing.T, f *fixture) {
		f.commit(map[string]string{"requirements.txt": "kept dropped\n"})
		f.job.Install.Command = `names=$(cat requirements.txt); cd "$HARNESS_CACHE"; touch $names`
		f.do(strictly(`echo $(ls "$HARNESS_CACHE") > seen; echo kept > requirements.txt`))
		f.verify(`echo "check: $(ls "$HARNESS_CACHE" | xargs)."`)
		f.warmUp(`touch "$HARNESS_CACHE/built"`)
		assert.Equal(t, "built dropped kept", f.file(f.succeed(), "seen"))
		assert.Contains(t, f.transcript(), "check: kept.")
	})
}
