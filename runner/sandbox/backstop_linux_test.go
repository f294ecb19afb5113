package sandbox

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheKernelTakesACommandFirstWhenMemoryRunsOut(t *testing.T) {
	inBothKinds(t, func(t *testing.T, box *Box) {
		assert.Equal(t, "1000\n", outputOf(t, box, script("cat /proc/self/oom_score_adj")))
	})
}

func TestTheKernelEndsAForkLoopInItsOwnBoxAlone(t *testing.T) {
	if !countsProcessesPerBox() {
		t.Skip("Linux is older than 5.14")
	}
	full, other := openWalled(t, Options{}), openWalled(t, Options{})
	full.LimitProcesses(80)
	other.LimitProcesses(80)
	var said strings.Builder
	loop := script("for i in $(seq 300); do sleep 60 & done")
	loop.Linger, loop.Stdout = true, &said
	require.Error(t, full.Run(t.Context(), loop))
	assert.Contains(t, said.String(), "fork")
	assert.Equal(t, "on\n", outputOf(t, other, script("echo on | cat")))
}

func TestCloseEndsACommandThatIsStillRunning(t *testing.T) {
	inBothKinds(t, func(t *testing.T, box *Box) {
		process, err := box.Start(t.Context(), script("sleep 600"))
		require.NoError(t, err)
		box.Close()
		assert.Equal(t, ExitError(killed), process.Wait())
		assert.Empty(t, box.Roots())
	})
}

// Each of these processes starts the next and ends, so a kill by their ids comes too late. The chain ends by itself.
func TestProcessesThatKeepChangingTheirIDsEndWithTheirCommand(t *testing.T) {
	box, err := Unconfined(t.Context())
	require.NoError(t, err)
	defer box.Close()
	file := t.TempDir() + "/group"
	require.NoError(t, box.Run(t.Context(), script(`echo $$ > `+file+`; hop() { [ $1 = 0 ] || hop $(($1-1)) & }; hop 900`)))
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	group, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	assert.ErrorIs(t, syscall.Kill(-group, 0), syscall.ESRCH)
}
