package quota

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/testenv"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

func openBox(t testing.TB, walled bool, dir string) (box *sandbox.Box) {
	var err error
	if walled {
		testenv.Program(t, "bwrap")
		box, err = sandbox.Open(t.Context(), sandbox.Options{Path: os.Getenv("PATH"), Dir: dir, Tools: []string{must(os.Executable())}})
	} else {
		box, err = sandbox.Unconfined(t.Context())
	}
	require.NoError(t, err)
	t.Cleanup(box.Close)
	return box
}

// start returns when a script has said that it is ready. Its $0 is this program.
func start(t testing.TB, box *sandbox.Box, dir, script string) {
	output, writer := io.Pipe()
	defer output.Close()
	process, err := box.Start(t.Context(), sandbox.Command{
		Argv: []string{"sh", "-ec", script, must(os.Executable())}, Env: []string{"PATH=/usr/bin:/bin"}, Dir: dir, Stdout: writer,
	})
	require.NoError(t, err)
	go func() { writer.CloseWithError(process.Wait()) }()
	line, err := bufio.NewReader(output).ReadString('\n')
	require.Equal(t, "ready\n", line, err)
}

const ready = "; echo ready; sleep 60"

func TestWhatCountsAsMemory(t *testing.T) {
	if rerunWithoutRoot(t) {
		return
	}
	for name, c := range map[string]struct {
		script     string
		want       int64
		needsWalls bool
	}{
		"its own pages":            {script: `"$0" hog private`, want: held},
		"shared pages":             {script: `"$0" hog shared`, want: held},
		"an undumpable process":    {script: `"$0" hog undumpable private`, want: held},
		"a memfd":                  {script: `"$0" hog memfd`, want: held},
		"a memfd, mapped":          {script: `"$0" hog mapped`, want: held},
		"address space":            {script: `"$0" hog reserved`},
		"many small processes":     {script: `for i in $(seq 32); do (head -c 2M /dev/zero | tail -c 2M | { head -c 1 | tr '\0' '\n'; sleep 60; }) & done | head -32 >/dev/null` + ready, want: held},
		"pages that 20 forks have": {script: `x=$(yes | head -c 8M); for i in $(seq 20); do (sleep 60; :) & done` + ready},
		"an undumpable's memfd":    {script: `"$0" hog undumpable memfd`, want: held, needsWalls: true},
		"/dev/shm":                 {script: "fallocate -l 64M /dev/shm/a; exec 3>>/dev/shm/a" + ready, want: held, needsWalls: true},
		"/dev":                     {script: "fallocate -l 64M /dev/a" + ready, want: held, needsWalls: true},
		"a tmpfs of its own":       {script: "unshare -Urm sh -ec 'mount -t tmpfs t /tmp; fallocate -l 64M /tmp/a" + ready + "'", want: held, needsWalls: true},
	} {
		for mode, walled := range map[string]bool{"bubblewrap": true, "none": false} {
			if c.needsWalls && !walled {
				continue
			}
			t.Run(name+"/"+mode, func(t *testing.T) {
				dir := t.TempDir()
				box := openBox(t, walled, dir)
				start(t, box, "/", c.script)
				meter := Processes{Limits: Limits{Memory: miB, Processes: Unlimited}, Began: time.Now(), Folder: dir}
				use := meter.Measure(box.Roots())
				assert.GreaterOrEqual(t, use.Memory, c.want)
				assert.Less(t, use.Memory, c.want+held*7/8, "the helpers and the shells take some, but nothing counts twice")
				assert.Zero(t, total(use.Files))
			})
		}
	}
}

func TestWhatCountsAsAProcess(t *testing.T) {
	if rerunWithoutRoot(t) {
		return
	}
	for _, walled := range []bool{true, false} {
		box, meter := openBox(t, walled, t.TempDir()), Processes{Limits: Limits{Memory: Unlimited, Processes: Unlimited}}
		start(t, box, "/", "for i in 1 2 3; do setsid -f sleep 60; done; echo ready; exec sleep 60")
		assert.EqualValues(t, 4, meter.Measure(box.Roots()).Processes, "orphans count, and helpers do not")
		assert.Len(t, descendants(box.Roots(), childrenByScan()), len(descendants(box.Roots(), childrenByThread)))

		start(t, box, "/", `"$0" hog undumpable threads`)
		assert.Greater(t, meter.Measure(box.Roots()).Processes, int64(104))
	}
}

func TestOpenFilesThatNoFolderOfTheJobShows(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(elsewhere+"/old", []byte(strings.Repeat("x", 4*miB)), 0o600))
	meter := Processes{Limits: Limits{Memory: Unlimited, Processes: Unlimited}, Began: time.Now(), Folder: dir}
	time.Sleep(20 * time.Millisecond) // files are stamped by a coarse clock
	box := openBox(t, false, dir)
	start(t, box, elsewhere, "fallocate -l 1M gone; fallocate -l 2M new; fallocate -l 8M read; exec 3<gone 4>>new 5>>old 6<read 7<&3; rm gone"+ready)
	assert.EqualValues(t, 3*miB, total(meter.Measure(box.Roots()).Files))
}

func BenchmarkMeasureProcesses(b *testing.B) {
	dir := b.TempDir()
	box := openBox(b, true, dir)
	start(b, box, "/", `for i in $(seq 20); do sleep 600 & done; "$0" hog threads`)
	meter := Processes{Limits: Limits{Memory: Unlimited, Processes: Unlimited}, Began: time.Now(), Folder: dir}
	for b.Loop() {
		meter.Measure(box.Roots())
	}
}
