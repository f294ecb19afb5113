package quota

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func runIn(t *testing.T, dir, script string) string {
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func nothingExempt() int64 { return 0 }

func TestWhatCountsAsDisk(t *testing.T) {
	if rerunWithoutRoot(t) {
		return
	}
	for script, want := range map[string]Verdict{
		"fallocate -l 3M a":                                         Within,
		"fallocate -l 5M a":                                         OverLimit,
		"truncate -s 100G sparse":                                   Within,
		"fallocate -l 3M a; ln a b; mkdir c; ln a c/d":              Within,
		"ln -s /usr a; ln -s . b; mkfifo c":                         Within,
		"seq 1100 | xargs touch":                                    OverLimit,
		"mkdir -p a/b; fallocate -l 5M a/b/c; chmod 0 a/b a":        OverLimit,
		"mkdir a; fallocate -l 5M a/b; chmod 300 a":                 OverLimit,
		"mkdir a; fallocate -l 5M a/b; chmod 400 a":                 OverLimit,
		"mkdir -p $(seq -s/ 900); fallocate -l 1M $(seq -s/ 900)/a": OverLimit,
	} {
		dir := t.TempDir()
		runIn(t, dir, script)
		const modes = "find . -maxdepth 1 -name a -printf %m 2>/dev/null || true"
		before := runIn(t, dir, modes)
		disk := NewDisk(dir, Limits{Disk: 4 * miB}, must(SpaceOf(dir)))
		disk.taken = 5 * miB
		assert.Equal(t, want, disk.Judge(t.Context(), nil, 0, nothingExempt), script)
		disk.Release()
		assert.Equal(t, before, runIn(t, dir, modes), script)
		runIn(t, dir, "chmod -R u+rwx .")
	}
}

func TestOnlyTheJobThatFillsADiskIsBlamed(t *testing.T) {
	top := t.TempDir()
	testenv.SmallDisk(t, top, "size=40m")
	runIn(t, top, "mkdir honest hog")
	space := must(SpaceOf(top))
	limits := Settings{disk: giB}.For(ThisHost(), space, 2)
	honest, hog := NewDisk(top+"/honest", limits, space), NewDisk(top+"/hog", limits, space)
	defer honest.Release()
	defer hog.Release()

	runIn(t, top, "fallocate -l 3M honest/a; fallocate -l 36M hog/a")
	assert.Equal(t, Within, honest.Judge(t.Context(), nil, 0, nothingExempt))
	assert.Equal(t, FillingDisk, hog.Judge(t.Context(), nil, 0, nothingExempt))
	runIn(t, top, "mv hog/a strangers")
	assert.Equal(t, Within, hog.Judge(t.Context(), nil, 0, nothingExempt))
}

// BenchmarkWalk has 20,000 files of a project and 60,000 of its dependencies.
func BenchmarkWalk(b *testing.B) {
	top := b.TempDir()
	for i := range 80_000 {
		dir := filepath.Join(top, fmt.Sprintf("%d/%d", i/1000, i/10))
		require.NoError(b, os.MkdirAll(dir, 0o700))
		require.NoError(b, os.WriteFile(fmt.Sprintf("%s/file%d.js", dir, i), nil, 0o600))
	}
	for b.Loop() {
		require.Greater(b, FolderSize(b.Context(), top), int64(80_000*leastFileSize))
	}
}

func TestAFileThatWasSeenOpenCountsOnceAndAsItIsNow(t *testing.T) {
	dir := t.TempDir()
	runIn(t, dir, "fallocate -l 3M grown; ln grown again")
	var stat syscall.Stat_t
	require.NoError(t, syscall.Stat(dir+"/grown", &stat))
	earlier := Files{{device: stat.Dev, inode: stat.Ino}: miB, {}: 2 * miB}
	assert.EqualValues(t, 5*miB, (&walk{ctx: t.Context(), top: dir, ceiling: Unlimited}).measure(earlier))
}
