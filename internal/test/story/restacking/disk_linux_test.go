package restacking

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func TestFullDiskIsNamedAndMovesNoBranch(t *testing.T) {
	s := story.OnGitHub(t)
	mirrors := filepath.Join(s.Settings.DataDir, "mirrors")
	s.Must(os.MkdirAll(mirrors, 0o700))
	testenv.SmallDisk(t, mirrors, "size=2m")
	t.Cleanup(func() { s.Stop() })
	s.Chain()
	before := s.Heads("B", "C")
	filler := filepath.Join(mirrors, "filler")
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, 2<<20), 0o600), syscall.ENOSPC)

	s.Merge("A", standin.Squash)
	s.Until("B is told", func() bool { return strings.Contains(s.ChainComment("B"), "is delayed") })
	s.Says(strings.ToLower(s.ChainComment("B")), "no space left")
	require.Equal(t, before, s.Heads("B", "C"))

	s.Must(os.Remove(filler))
	s.Settle()
	s.Restacked()
}
