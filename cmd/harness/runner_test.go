package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
)

func TestRunnerCommand(t *testing.T) {
	tokenFile := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte("runner-token\n"), 0o600))
	harness := func(t *testing.T, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "harness", args...) // TestMain put this test binary first on PATH
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HARNESS_SANDBOX=none", "HARNESS_DATA_DIR=" + t.TempDir()}
		return cmd
	}

	t.Run("the first signal drains and the second stops", func(t *testing.T) {
		heartbeats := make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			switch commit := strings.Repeat("a", 40); r.URL.Path {
			case job.ClaimPath:
				assert.Equal(t, "Bearer runner-token", r.Header.Get("Authorization"))
				_ = json.NewEncoder(w).Encode(job.Lease{Token: "lease-token", Job: job.Job{ID: "1", Repo: "repo", Base: commit, Start: commit}})
			case job.Path("1") + job.HeartbeatRoute:
				select {
				case heartbeats <- struct{}{}:
				case <-r.Context().Done():
				}
			case job.Path("1") + job.ResultRoute:
				t.Error("a stopped runner handed in a result")
			default: // The job stays in its fetch. After errors it would give up sooner.
				<-t.Context().Done()
			}
		}))
		t.Cleanup(server.Close) // it waits for requests that end with the test's context
		cmd := harness(t, "runner", "--server-url", server.URL, "--runner-token-file", tokenFile, "--runner-slots", "1")
		logged, err := cmd.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		draining, exited := make(chan struct{}), make(chan error, 1)
		go func() {
			for lines := bufio.NewScanner(logged); lines.Scan(); {
				if strings.Contains(lines.Text(), "Draining") {
					close(draining)
				}
			}
			exited <- cmd.Wait()
		}()
		// Two signals count as one unless the first has been taken.
		for _, signs := range [][]chan struct{}{{heartbeats}, {draining, heartbeats, heartbeats}} {
			for _, sign := range signs {
				select {
				case <-sign:
				case err := <-exited:
					t.Fatal("the runner left a running job:", err)
				}
			}
			require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		}
		assert.NoError(t, <-exited)
	})

	t.Run("without a token", func(t *testing.T) {
		cmd := harness(t, "runner", "--server-url", "http://127.0.0.1")
		out, _ := cmd.CombinedOutput()
		assert.Equal(t, exitUsage, cmd.ProcessState.ExitCode())
		assert.Contains(t, string(out), "set HARNESS_RUNNER_TOKEN")
	})

	t.Run("it reads the agents' variables", func(t *testing.T) {
		cmd := harness(t, "runner", "--server-url", "no address", "--runner-token-file", tokenFile)
		cmd.Env = append(cmd.Env, "HARNESS_AGENT_MINE=agent 'open")
		out, _ := cmd.CombinedOutput()
		assert.Contains(t, string(out), "the command line of the agent mine")
	})

	t.Run("doctor prints JSON and fails for a missing agent", func(t *testing.T) {
		cmd := harness(t, "doctor", "--json", "--agents", "mine=no-such-program")
		cmd.Env = append(cmd.Env, "HARNESS_AGENT_YOURS=nor-this")
		out, _ := cmd.Output()
		assert.Equal(t, exitFailure, cmd.ProcessState.ExitCode())
		var findings []map[string]string
		require.NoError(t, json.Unmarshal(out, &findings))
		assert.Contains(t, findings, map[string]string{
			"check": "agent mine", "status": "failed", "detail": "the program no-such-program was not found", "fix": "correct HARNESS_AGENT_MINE",
		})
		assert.Contains(t, string(out), "the program nor-this was not found")
	})
}
