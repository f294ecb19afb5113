package story

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// firstRelease is the commit whose stored data every later one must carry on.
const firstRelease = "112754e79347ea5aa59a05ff1fc7ab7f15e02ed9"

// Released returns the program of the first release, built from this repository's history.
func Released(t testing.TB) string {
	t.Helper()
	if _, err := output(".", "git", "cat-file", "-e", firstRelease+"^{commit}"); err != nil {
		testenv.Missing(t, "the commit "+firstRelease+" in this repository's history")
	}
	path, err := buildReleased()
	require.NoError(t, err)
	return path
}

var buildReleased = sync.OnceValues(func() (string, error) {
	root, err := output(".", "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return "", err
	}
	source := filepath.Join(scratchDir, "released")
	if err := os.MkdirAll(source, 0o700); err != nil {
		return "", err
	}
	program := filepath.Join(source, "harness")
	for _, command := range [][]string{
		{"git", "-C", root, "archive", "--output", source + ".tar", firstRelease},
		{"tar", "-xf", source + ".tar"},
		{"go", "build", "-trimpath", "-buildvcs=false", "-o", program, "./cmd/harness"},
	} {
		if _, err := output(source, command...); err != nil {
			return "", err
		}
	}
	return program, nil
})

func output(dir string, command ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
