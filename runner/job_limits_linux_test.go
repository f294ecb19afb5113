package runner

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/testenv"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// Each hog here bounds itself, and ends by itself if nothing stops it.
const (
	memoryHog  = "head -c 150M /dev/zero | tail -c 150M | sleep 60"
	processHog = "for i in $(seq 150); do sleep 60 & done; wait"
)

func (f *fixture) limitTightly() {
	f.settings.JobMemory, f.settings.JobDisk, f.settings.JobProcesses = "120MiB", "8MiB", "100"
}

func TestAJobOverALimitIsStoppedByNameAndItsWorkIsKept(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hog    string
		cause  job.Cause
		detail string
	}{
		"memory":           {memoryHog, job.MemoryLimit, "its limit is 120 MiB"},
		"processes":        {processHog, job.ProcessLimit, "its limit is 100"},
		"one large file":   {"head -c 20M /dev/zero > big", job.DiskLimit, "work:\nbig ("},
		"a tracked file":   {"head -c 20M /dev/zero >> README.md", job.DiskLimit, "work:\nREADME.md ("},
		"many small files": {"seq 3000 | sed s/^/out/ | xargs touch; sleep 60", job.DiskLimit, "work:\nout* ("},
		"the home":         {"fallocate -l 20M ~/big; sleep 60", job.DiskLimit, "limit of 8.0 MiB"},
		"a deleted file":   {`exec 3> "$TMPDIR/big"; rm "$TMPDIR/big"; head -c 20M /dev/zero >&3; sleep 60`, job.DiskLimit, "limit of 8.0 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			modesOf(name, "memory", "processes", "the home")(t, func(t *testing.T, f *fixture) {
				f.limitTightly()
				f.addTask()
				f.script(scripted.On("second task", scripted.Write("b.txt", "b"), scripted.Run(c.hog)), scripted.Always(scripted.Write("a.txt", "a")))
				result := f.stopFor(c.cause)
				assert.Contains(t, result.Stop.Detail, c.detail)
				assert.Equal(t, []string{"First task: a.txt", "Second task (unfinished): b.txt"}, f.history(result))
				assert.Equal(t, job.Unfinished, result.Tasks[1].Outcome)
			})
		})
	}
}

func TestSetupsDaemonAndTheCheckAreHeldToTheLimitsToo(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.limitTightly()
		f.job.Setup = "(" + memoryHog + ") &"
		f.do(scripted.Run("test -e hurry || sleep 60"), scripted.Write("a.txt", "a"))
		f.stopFor(job.MemoryLimit)

		f.commit(map[string]string{"hurry": ""})
		f.job.Setup = ""
		f.verify(processHog)
		result := f.stopFor(job.ProcessLimit)
		assert.Equal(t, []string{"First task: a.txt"}, f.history(result))
		assert.False(t, result.Verify.Passed)
	})
}

// onSmallDisk gives the runner a file system of its own.
func (f *fixture) onSmallDisk(options string) {
	require.NoError(f, os.Mkdir(f.data, 0o755))
	testenv.SmallDisk(f, f.data, options)
}

func TestWorkIsKeptOnADiskThatItsJobHasFilled(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limit, hog string
		cause      job.Cause
	}{
		"by default":       {"", "head -c 40M /dev/zero > big.ignored", job.DiskLimit},
		"under a high one": {"1GiB", "head -c 40M /dev/zero > ~/big", job.DiskFull},
		"with empty files": {"off", "cd; seq 4000 | xargs touch", job.DiskFull},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.onSmallDisk("size=32m,nr_inodes=2000")
			f.settings.JobDisk = c.limit
			f.do(scripted.Write("a.txt", "a"), scripted.Run(c.hog+"; sleep 60"))
			assert.Equal(t, []string{"First task (unfinished): a.txt"}, f.history(f.stopFor(c.cause)))
		})
	}
}

// watched is a watcher with no job.
func (f *fixture) watched() (context.Context, *limitWatcher, jobDir) {
	p, err := f.open().storage.newJobDir()
	require.NoError(f, err)
	ctx, w := f.runner.watchLimits(f.Context(), p)
	f.Cleanup(w.close)
	return ctx, w, p
}

func (f *fixture) startIn(w *limitWatcher, script string) (box *sandbox.Box, remove func()) {
	box, err := f.runner.openBox(f.Context(), sandbox.Options{Dir: f.TempDir()})
	require.NoError(f, err)
	f.Cleanup(box.Close)
	remove = w.add(box)
	require.NoError(f, box.Run(f.Context(), sandbox.Command{Argv: []string{shell, "-c", script}, Env: f.settings.Environ, Dir: "/", Linger: true}))
	return box, remove
}

func TestBoxesCountTogetherAndARelievedJobGoesOn(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		const sixty = "for i in $(seq 60); do sleep 60 & done"
		f.limitTightly()
		ctx, w, _ := f.watched()
		asked, freed := make(chan struct{}), make(chan bool)
		w.onBreach(func() bool {
			asked <- struct{}{}
			return <-freed
		})
		f.startIn(w, sixty)
		extra, remove := f.startIn(w, sixty)
		<-asked
		extra.Close()
		remove()
		freed <- true
		assert.Nil(t, w.measureProcesses())
		require.NoError(t, ctx.Err())

		f.startIn(w, sixty)
		<-asked
		freed <- false
		<-ctx.Done()
		assert.Equal(t, job.ProcessLimit, breachIn(ctx).Cause)
	})
}

func TestExemptBytesDoNotCount(t *testing.T) {
	f := newFixture(t)
	f.limitTightly()
	ctx, w, p := f.watched()
	undo := w.exempt(20 << 20)
	require.NoError(t, os.WriteFile(filepath.Join(string(p), "copy"), make([]byte, 20<<20), 0o600))
	require.Nil(t, w.checkNow(20<<20))
	undo()
	<-ctx.Done()
	assert.Equal(t, job.DiskLimit, breachIn(ctx).Cause)
}
