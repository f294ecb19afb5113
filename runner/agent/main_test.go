package agent_test

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
)

// patience is how long a test waits for what should take a moment.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	scriptedtest.RunIfAgent()
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// doing returns an agent that does the same for any prompt.
func doing(t testing.TB, actions ...scripted.Action) agent.Program {
	t.Helper()
	return agent.Program{Name: "scripted", Command: scriptedtest.Command(t, scripted.Always(actions...))}
}

func shell(script string) agent.Program {
	return agent.Program{Name: "shell", Command: []string{"/bin/sh", "-c", script}}
}

type events []agent.Event

func (e *events) add(event agent.Event) { *e = append(*e, event) }

func only[T agent.Event](all events) []T {
	var found []T
	for _, event := range all {
		if event, ok := event.(T); ok {
			found = append(found, event)
		}
	}
	return found
}

func writeFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

func readFile(t testing.TB, elem ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	require.NoError(t, err)
	return string(data)
}

// awaitPID waits for a shell to write a process id to a file. It returns 0 if none comes.
func awaitPID(path string) int {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if data, _ := os.ReadFile(path); strings.HasSuffix(string(data), "\n") {
			pid, _ := strconv.Atoi(strings.TrimSpace(string(data)))
			return pid
		}
	}
	return 0
}

func requireGone(t *testing.T, pid int) {
	t.Helper()
	require.Positive(t, pid)
	require.Eventually(t, func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	}, patience, 10*time.Millisecond, "process %d is still running", pid)
}
