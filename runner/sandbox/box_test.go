package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func TestMain(m *testing.M) {
	RunHelper()
	os.Exit(m.Run())
}

func openWalled(t *testing.T, walls Options) *Box {
	testenv.Program(t, "bwrap")
	walls.Path, walls.Dir = os.Getenv("PATH"), t.TempDir()
	box, err := Open(t.Context(), walls)
	require.NoError(t, err)
	t.Cleanup(box.Close)
	return box
}

func inBothKinds(t *testing.T, test func(*testing.T, *Box)) {
	t.Run("bubblewrap", func(t *testing.T) { test(t, openWalled(t, Options{})) })
	t.Run("unconfined", func(t *testing.T) {
		box, err := Unconfined(t.Context())
		require.NoError(t, err)
		defer box.Close()
		test(t, box)
	})
}

func script(text string) Command {
	return Command{Argv: []string{"sh", "-c", text}, Env: []string{"PATH=/usr/bin:/bin"}, Dir: "/"}
}

func outputOf(t *testing.T, box *Box, cmd Command) string {
	var out strings.Builder
	cmd.Stdout = &out
	require.NoError(t, box.Run(t.Context(), cmd), &out)
	return out.String()
}

func TestStreamsAndStatus(t *testing.T) {
	inBothKinds(t, func(t *testing.T, box *Box) {
		var stdout, stderr strings.Builder
		cmd := script(`cat; echo "$A" > /dev/stderr; exit 7`)
		cmd.Env = append(cmd.Env, "A=first", "A=last")
		input := strings.Repeat("x", 3<<20)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
		assert.Equal(t, ExitError(7), box.Run(t.Context(), cmd))
		assert.Equal(t, len(input), stdout.Len())
		assert.Equal(t, "last\n", stderr.String())

		assert.Equal(t, ExitError(143), box.Run(t.Context(), script("kill $$")))
		assert.ErrorIs(t, box.Run(t.Context(), Command{Argv: []string{"no-such-program"}}), exec.ErrNotFound)
	})
}

func TestASupervisorServesAgainWithNothingOfTheLastCommand(t *testing.T) {
	inBothKinds(t, func(t *testing.T, box *Box) {
		first := script(`setsid sleep 600 & echo $PPID $!`)
		first.Env = append(first.Env, "SECRET=earlier")
		supervisor, daemon, _ := strings.Cut(strings.TrimSpace(outputOf(t, box, first)), " ")
		assert.Equal(t, supervisor+"\n", outputOf(t, box, script(`! kill -0 `+daemon+` 2>/dev/null && echo $PPID$SECRET`)))
		assert.ErrorIs(t, box.Run(t.Context(), Command{Argv: []string{"sh"}}), exec.ErrNotFound, "the PATH is gone too")

		assert.Error(t, box.Run(t.Context(), script("kill -9 $PPID")))
		assert.Equal(t, "on\n", outputOf(t, box, script("echo on")))
	})
}

func TestACommandCannotReadItsSupervisor(t *testing.T) {
	assert.Contains(t, outputOf(t, openWalled(t, Options{}), script(`! cat /proc/$PPID/mem`)), "Permission denied")
}

func TestADaemonThatKeepsTheOutputOpenDoesNotHoldUpItsCommand(t *testing.T) {
	inBothKinds(t, func(t *testing.T, box *Box) {
		cmd := script("sleep 600 & head -c 200000 /dev/zero; echo $!")
		cmd.Linger = true
		out := outputOf(t, box, cmd)
		assert.Equal(t, 200000, strings.Count(out, "\x00"))
		assert.NoError(t, box.Run(t.Context(), script("kill -0 "+strings.Trim(out, "\x00"))))
	})
}

func TestTheEndOfTheContextEndsACommandThatIgnoresSignals(t *testing.T) {
	inBothKinds(t, func(t *testing.T, box *Box) {
		ctx, cancel := context.WithCancelCause(t.Context())
		output, writer := io.Pipe()
		cmd := script("trap '' TERM INT HUP; echo; sleep 600")
		cmd.Stdout = writer
		process, err := box.Start(ctx, cmd)
		require.NoError(t, err)
		_, err = output.Read(make([]byte, 1)) // from here on, it ignores them
		require.NoError(t, errors.Join(err, output.Close()))
		cause := errors.New("enough")
		cancel(cause)
		assert.Equal(t, cause, process.Wait())
	})
}

func TestCommandsHaveNoPrivileges(t *testing.T) {
	inheritable, err := unix.FcntlInt(os.Stdin.Fd(), unix.F_DUPFD, 100)
	require.NoError(t, err)
	defer unix.Close(inheritable)
	t.Run("host", func(t *testing.T) { requireNoPrivileges(t, openWalled(t, Options{})) })
	t.Run("image", func(t *testing.T) { requireNoPrivileges(t, openWalled(t, Options{Root: newRoot(t)})) })
}

func requireNoPrivileges(t *testing.T, box *Box) {
	status := outputOf(t, box, script("cat /proc/self/status /proc/1/status"))
	assert.NotRegexp(t, `(?m)^(Uid|Gid):.*\t0\b`, status)
	assert.NotRegexp(t, `Cap(Eff|Prm|Amb):\t0*[1-9a-f]`, status)
	assert.Equal(t, 2, strings.Count(status, "NoNewPrivs:\t1"))
	assert.Equal(t, "harness\n0\n1\n2\n3\n", outputOf(t, box, script("id -un; ls /proc/self/fd")), "ls opens the fourth itself")
	assert.Equal(t, "lo:\n", outputOf(t, box, script(`tail -n +3 /proc/net/dev | grep -o 'lo:\|eth.*:'`)))
	assert.Equal(t, "/tmp\n/var/tmp\n/dev/shm\n", outputOf(t, box, script("for d in / /usr /etc /tmp /var/tmp /dev/shm; do test ! -w $d || echo $d; done")))
}

func TestASecretIsHiddenUnderEachNameOfItsFolder(t *testing.T) {
	tools, alias := t.TempDir(), filepath.Join(t.TempDir(), "alias")
	require.NoError(t, errors.Join(
		os.Chmod(tools, 0o755), os.Symlink(tools, alias), os.Mkdir(tools+"/data", 0o755),
		os.WriteFile(tools+"/tool", []byte("tool\n"), 0o644),
		os.WriteFile(tools+"/key", []byte("key\n"), 0o644),
		os.WriteFile(tools+"/data/key", []byte("data\n"), 0o644),
	))
	box := openWalled(t, Options{
		Tools:  []string{tools, alias, "/bin/sh"},
		Hidden: []string{alias + "/key", tools + "/data", tools + "/data/key", tools + "/missing"},
	})
	assert.Equal(t, "tool\ntool\n", outputOf(t, box, script("cat "+tools+"/* "+tools+"/*/* "+alias+"/* "+alias+"/*/* 2> /dev/null; true")))
}

func TestABubblewrapThatFailsIsQuotedWithAFix(t *testing.T) {
	testenv.Program(t, "bwrap")
	path := t.TempDir()
	require.NoError(t, os.WriteFile(path+"/bwrap", []byte("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"), 0o755))
	_, err := Open(t.Context(), Options{Path: path, Dir: t.TempDir()})
	var unavailable *UnavailableError
	require.ErrorAs(t, err, &unavailable)
	assert.Equal(t, "bwrap: No permissions to create new namespace", unavailable.Cause)
	assert.Contains(t, unavailable.Fix, "allow user namespaces")
}
