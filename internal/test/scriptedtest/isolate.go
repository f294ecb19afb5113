package scriptedtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/testenv"
	"github.com/agentharness/agent-harness/runner/profile"
)

const isolatedVariable = "HARNESS_TEST_ISOLATED"

// Isolated runs the calling test again, in a new process whose network has
// only loopback, and takes on its result. It returns true in that process:
//
//	if !scriptedtest.Isolated(t) {
//		return
//	}
func Isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		require.NoError(t, enableLoopback())
		return true
	}

	self, err := os.Executable()
	require.NoError(t, err)
	var pattern []string
	for name := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(name)+"$")
	}
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=8m", "-test.run="+strings.Join(pattern, "/"))
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := startWithoutNetwork(cmd); err != nil {
		testenv.Missing(t, "a network namespace ("+err.Error()+")")
	}
	err = cmd.Wait()

	// Indented, the inner verdicts are not taken for this process's.
	report := "\n| " + strings.ReplaceAll(output.String(), "\n", "\n| ")
	switch {
	case err != nil:
		t.Fatal(err, report)
	case strings.Contains(report, "--- SKIP: "+t.Name()+" "):
		t.Skip(report)
	case !strings.Contains(report, "--- PASS: "+t.Name()+" "):
		t.Fatal("the test did not run", report)
	}
	t.Log(report)
	return false
}

// Env returns the whole environment for a real agent: PATH, a fresh home, and the endpoint.
func Env(t testing.TB, agent string, endpoint profile.Endpoint) []string {
	t.Helper()
	dir := t.TempDir()
	home := profile.For(agent).Home(endpoint)
	for name, content := range home.Files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return append(home.Env, "HOME="+dir, "PATH="+os.Getenv("PATH"))
}
