// Package testenv finds what some tests need besides Go and git. Where it is
// missing, the test skips for a user and fails under .ci/run.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Missing ends a test that cannot run without what.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("HARNESS_TEST_REQUIRE_TOOLS") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Slow skips a test under -short. because completes the sentence "it ...".
func Slow(t testing.TB, because string) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves this out, since it " + because)
	}
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program "+name+" on PATH")
	}
	return path
}

// Agent returns the file that a real agent's program links to. With -short it skips the test.
func Agent(t testing.TB, program string) string {
	t.Helper()
	Slow(t, "starts a real agent")
	path, err := filepath.EvalSymlinks(Program(t, program))
	require.NoError(t, err)
	return path
}

// Path returns the file or folder that an environment variable names.
func Path(t testing.TB, variable, what string) string {
	t.Helper()
	path := os.Getenv(variable)
	if _, err := os.Stat(path); err != nil {
		Missing(t, what+" at $"+variable)
	}
	return path
}

// Sample returns a path in the folder of other projects' real files. Nothing
// can install those, so where no folder is named the test skips in CI too.
func Sample(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("HARNESS_TEST_SAMPLES")
	if root == "" {
		t.Skip("this test needs real task lists and webhook deliveries at $HARNESS_TEST_SAMPLES")
	}
	require.DirExists(t, root)
	return filepath.Join(root, filepath.Join(elem...))
}
