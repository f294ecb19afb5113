package gitea_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitea"
)

// No real Forgejo is at hand. These replies and deliveries have the shapes that its source gives them.

func TestForgejoTellsOfARunThatHasEnded(t *testing.T) {
	adapter, err := gitea.New(gitea.Options{URL: "http://127.0.0.1", Token: "unused"})
	require.NoError(t, err)
	for _, action := range []string{"success", "failure", "recover"} {
		body := `{"action": "` + action + `", "prior_status": "running",
			"run": {"id": 31, "index_in_repo": 4, "commit_sha": "abc", "repository": {"id": 7, "full_name": "team/shelf"}}}`
		mac := hmac.New(sha256.New, []byte("secret"))
		mac.Write([]byte(body))
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
		req.Header = http.Header{"X-Gitea-Event": {"action_run_" + action}, "X-Gitea-Signature": {hex.EncodeToString(mac.Sum(nil))}}
		var events []forge.Event
		adapter.Webhook("secret", func(_ context.Context, event forge.Event) error {
			events = append(events, event)
			return nil
		}).ServeHTTP(httptest.NewRecorder(), req)
		assert.Equal(t, []forge.Event{{Repo: forge.Repo{Forge: gitea.Kind, ID: 7, Name: "team/shelf"}, Verdict: &forge.Verdict{Commit: "abc"}}}, events, action)
	}
}

func TestTheLogsOfForgejoActions(t *testing.T) {
	for version, log := range map[int]string{15: "", 16: "FAIL: TestShelf"} {
		replies := map[string]string{
			"commits/abc/statuses": `[
				{"id": 1, "context": "ci / lint (push)", "status": "success", "target_url": "/team/shelf/actions/runs/4/jobs/0"},
				{"id": 2, "context": "ci / test (push)", "status": "failure", "target_url": "/team/shelf/actions/runs/4/jobs/1", "description": "Failing after 3s"}]`,
			"actions/runs": `{"total_count": 2, "workflow_runs": [{"id": 32, "index_in_repo": 14}, {"id": 31, "index_in_repo": 4}]}`,
		}
		if version >= 16 {
			replies["actions/runs/32/jobs"] = `[{"id": 92, "status": "success"}, {"id": 93, "status": "success"}]`
			replies["actions/runs/31/jobs"] = `[{"id": 90, "name": "lint", "status": "success"}, {"id": 91, "name": "test", "status": "failure"}]`
			replies["actions/jobs/91/logs"] = "2030-01-01T00:00:00.0000000Z FAIL: TestShelf"
		}
		client, url := serve(t, replies)
		failed, err := client.FailedChecks(t.Context(), 1, "abc")
		require.NoError(t, err)
		assert.Equal(t, []forge.FailedCheck{{Name: "ci / test (push)", URL: url + "/team/shelf/actions/runs/4/jobs/1", Summary: "Failing after 3s", Log: log}}, failed, version)
	}
}

func TestOnlyForgejoReadsItsOwnFolderOfWorkflows(t *testing.T) {
	for version, first := range map[string]string{"1.25.3": ".gitea/workflows", "13.0.2+gitea-1.22.0": ".forgejo/workflows"} {
		client, _ := serve(t, map[string]string{
			"/api/v1/version":      `{"version": "` + version + `"}`,
			"pulls/1":              `{"state": "open", "head": {"sha": "abc"}, "base": {"label": "main", "repo_id": 7, "repo": {"has_actions": true}}}`,
			"branches/main":        `{"name": "main"}`,
			"commits/abc/statuses": `[]`,
			"pulls/1/reviews":      `[]`,
		})
		ready, err := client.Readiness(t.Context(), 1)
		require.NoError(t, err)
		assert.Equal(t, first, ready.Workflows.Folders[0], version)
	}
}

// serve answers each path, which may be one below the repository's, with its reply.
func serve(t *testing.T, replies map[string]string) (client forge.Client, url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, exists := replies[strings.TrimPrefix(r.URL.Path, "/api/v1/repos/team/shelf/")]
		w.Header().Set("Content-Type", "application/json")
		if !exists {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	adapter, err := gitea.New(gitea.Options{URL: server.URL, Token: "any"})
	require.NoError(t, err)
	return adapter.Client(forge.Repo{Forge: gitea.Kind, ID: 7, Name: "team/shelf"}), server.URL
}

func TestTheEventsOfWebhooksWithOneAddressAddUp(t *testing.T) {
	_, url := serve(t, map[string]string{"hooks": `[
		{"config": {"url": "https://bot.invalid/webhooks/gitea"}, "events": ["issues", "issue_label", "issue_assign"]},
		{"config": {"url": "https://bot.invalid/webhooks/gitea"}, "events": ["push"]}]`})
	adapter, err := gitea.New(gitea.Options{URL: url, Token: "any"})
	require.NoError(t, err)
	gap, err := adapter.MissingEvents(t.Context(), forge.Repo{Name: "team/shelf"})
	require.NoError(t, err)
	assert.Zero(t, gap)
}
