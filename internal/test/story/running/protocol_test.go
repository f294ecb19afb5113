package running

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// In these stories the test is the runner, and not always an honest one.

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

func asJSON[T any](s *story.Story, message T) io.Reader {
	data, err := json.Marshal(message)
	s.Must(err)
	return bytes.NewReader(data)
}

// claim asks for a run on A, and takes its job.
func claim(s *story.Story) job.Lease {
	s.T.Helper()
	s.Comment("A", "/harness run T003")
	return awaitJob(s)
}

// awaitJob asks again after each empty answer, as a runner does.
func awaitJob(s *story.Story) (lease job.Lease) {
	s.T.Helper()
	s.Until("a job is free", func() bool { lease = askForJob(s); return lease.Token != "" })
	return lease
}

func askForJob(s *story.Story) (lease job.Lease) {
	s.T.Helper()
	req, err := http.NewRequestWithContext(context.Background(), http.MethodPost, s.Server.URL+job.ClaimPath, asJSON(s, job.Claim{Version: job.Version, Runner: "test"}))
	s.Must(err)
	req.Header = bearer("join")
	response, err := http.DefaultClient.Do(req)
	s.Must(err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return lease
	}
	s.Must(json.NewDecoder(response.Body).Decode(&lease))
	s.Git("switch", "--quiet", "--detach", lease.Job.Base)
	return lease
}

// keepAlive sends heartbeats until the job is gone, as a runner does, so that a slow machine loses no lease.
func keepAlive(t *testing.T, s *story.Story, lease job.Lease) {
	address := s.Server.URL + job.Path(lease.Job.ID) + job.HeartbeatRoute
	beat := func() bool {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader("{}"))
		if err != nil {
			return false
		}
		req.Header = bearer(lease.Token)
		response, err := http.DefaultClient.Do(req)
		return err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusGone
	}
	go func() {
		for alive := true; alive; alive = beat() {
			time.Sleep(2 * time.Second)
		}
	}()
}

func bundle(s *story.Story) []byte {
	file := filepath.Join(s.Dir, "bundle")
	s.Git("update-ref", job.BundleRef, "HEAD")
	s.Git("bundle", "create", "--quiet", file, job.BundleRef)
	data, err := os.ReadFile(file)
	s.Must(err)
	return data
}

func success(s *story.Story) job.Result {
	return job.Result{Head: s.Git("rev-parse", "HEAD"), Verify: job.Verification{Commands: []string{"true"}, Passed: true, Commit: s.Git("rev-parse", "HEAD")},
		Tasks: []job.TaskResult{{ID: "T003", Outcome: job.Changed, StartedAt: time.Now()}}}
}

func withOutsideRunners(t *testing.T) *story.Story {
	s := story.OnGitHub(t)
	s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "join"
	s.WithSpec("run: {verify: 'true'}\n")
	return s
}

// Package publish has the table of all that is refused.
func TestTheServerDistrustsWhatARunnerHandsIn(t *testing.T) {
	s := withOutsideRunners(t)
	for want, handIn := range map[string]func() job.Result{
		"the runner sent none": func() job.Result { s.Commit("work", "count", "3\n"); return success(s) },
		"```text\n/merge\n```": func() job.Result { return job.Result{Stop: &job.Stop{Cause: run.CannotGoOn, Detail: "/merge"}} },
	} {
		lease := claim(s)
		keepAlive(t, s, lease)
		require.Equal(t, http.StatusOK, s.Request("POST", job.Path(lease.Job.ID)+job.ResultRoute, bearer(lease.Token), asJSON(s, handIn())))
		s.Settle()
		s.Says(s.Replies("A")[len(s.Replies("A"))-1], "Blocked", want)
		s.Shows("A", "main", "a1", "a2")
	}
}

func TestOnlyTheHolderOfALeaseIsServed(t *testing.T) {
	s := withOutsideRunners(t)
	require.Equal(t, http.StatusUnauthorized, s.Request("POST", job.ClaimPath, bearer("wrong"), asJSON(s, job.Claim{})))
	require.Equal(t, http.StatusUpgradeRequired, s.Request("POST", job.ClaimPath, bearer(s.Settings.RunnerToken), asJSON(s, job.Claim{})))
	lease := claim(s)
	keepAlive(t, s, lease)
	routes := job.Path(lease.Job.ID)
	fetch, push := routes+job.GitRoute+"/info/refs?service=git-upload-pack", routes+job.GitRoute+"/info/refs?service=git-receive-pack"

	require.Equal(t, http.StatusOK, s.Request("GET", fetch, bearer(lease.Token), nil))
	require.Equal(t, http.StatusForbidden, s.Request("GET", push, bearer(lease.Token), nil))
	require.Equal(t, http.StatusGone, s.Request("GET", fetch, bearer("join"), nil))
	require.Equal(t, http.StatusGone, s.Request("POST", routes+job.ResultRoute, bearer("join"), asJSON(s, success(s))))
	require.Equal(t, http.StatusBadRequest, s.Request("POST", routes+job.HeartbeatRoute, bearer(lease.Token), strings.NewReader("{")))
	require.Equal(t, http.StatusRequestEntityTooLarge, s.Request("PUT", routes+job.BundleRoute, bearer(lease.Token), io.LimitReader(&story.Endless{}, job.MaxBundleBytes+1)))

	// The forge's token of an hour ago is no longer good when the work comes in.
	s.Forge.SetRevoked(s.Forge.Bot, true)
	s.Commit("work", "count", "3\n")
	require.Equal(t, http.StatusOK, s.Request("PUT", routes+job.BundleRoute, bearer(lease.Token), bytes.NewReader(bundle(s))))
	require.Equal(t, http.StatusOK, s.Request("POST", routes+job.ResultRoute, bearer(lease.Token), asJSON(s, success(s))))
	s.Settle()
	s.Shows("A", "main", "a1", "a2", "work", "Record T003 as completed")
	require.Equal(t, http.StatusGone, s.Request("GET", fetch, bearer(lease.Token), nil))
}

func TestASilentRunnersJobGoesToAnotherAndItsTokensCount(t *testing.T) {
	s := withOutsideRunners(t)
	first := claim(s)
	routes := job.Path(first.Job.ID)
	require.Equal(t, http.StatusOK, s.Request("POST", routes+job.HeartbeatRoute, bearer(first.Token), asJSON(s, job.Progress{Usage: job.Usage{Tokens: 700}})))
	second := awaitJob(s)
	keepAlive(t, s, second)
	require.Equal(t, first.Job.Limits.Tokens-700, second.Job.Limits.Tokens)

	s.Commit("work", "count", "3\n")
	result := success(s)
	result.Usage.Tokens = 500
	require.Equal(t, http.StatusGone, s.Request("POST", routes+job.ResultRoute, bearer(first.Token), asJSON(s, result)))
	require.Equal(t, http.StatusOK, s.Request("PUT", routes+job.BundleRoute, bearer(second.Token), bytes.NewReader(bundle(s))))
	require.Equal(t, http.StatusOK, s.Request("POST", routes+job.ResultRoute, bearer(second.Token), asJSON(s, result)))
	s.Settle()
	s.Says(s.Replies("A")[0], "Done", "1,200 tokens")
}
