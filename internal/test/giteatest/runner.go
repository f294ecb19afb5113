package giteatest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// RunnerLabel is what a workflow's runs-on must name for FailJob to take its job.
const RunnerLabel = "loopback"

type fields = map[string]any

// FailJob speaks as a runner of Gitea Actions, and runs nothing: it takes the
// next job, sends log as its output, and reports a failure.
func (r *Repo) FailJob(log string) {
	r.t.Helper()
	r.endJob("RESULT_FAILURE", log)
}

// PassJob is FailJob with a success.
func (r *Repo) PassJob() {
	r.t.Helper()
	r.endJob("RESULT_SUCCESS", "ok\n")
}

func (r *Repo) endJob(result, log string) {
	r.t.Helper()
	const service = "/api/actions/runner.v1.RunnerService/"
	var invitation struct{ Token string }
	r.post("/api/v1/repos/"+r.FullName+"/actions/runners/registration-token", http.Header{"Authorization": {"token " + r.server.Admin.Token}}, nil, &invitation)
	var registered struct{ Runner struct{ UUID, Token string } }
	r.post(service+"Register", http.Header{}, fields{"name": "runner", "token": invitation.Token, "labels": []string{RunnerLabel}}, &registered)
	runner := http.Header{"X-Runner-Uuid": {registered.Runner.UUID}, "X-Runner-Token": {registered.Runner.Token}}

	var fetched struct{ Task struct{ ID string } }
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		r.post(service+"FetchTask", runner, fields{}, &fetched)
		assert.NotEmpty(t, fetched.Task.ID)
	}, Patience, 200*time.Millisecond)
	now := time.Now().UTC()
	var rows []fields
	for line := range strings.Lines(log) {
		rows = append(rows, fields{"time": now, "content": strings.TrimSuffix(line, "\n")})
	}
	r.post(service+"UpdateLog", runner, fields{"taskId": fetched.Task.ID, "rows": rows, "noMore": true}, &struct{}{})
	r.post(service+"UpdateTask", runner, fields{"state": fields{"id": fetched.Task.ID, "result": result, "stoppedAt": now}}, &struct{}{})
}

func (r *Repo) post(path string, header http.Header, body fields, reply any) {
	r.t.Helper()
	encoded, err := json.Marshal(body)
	require.NoError(r.t, err)
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.server.URL+path, bytes.NewReader(encoded))
	require.NoError(r.t, err)
	req.Header = header
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(r.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(r.t, err)
	require.Equal(r.t, http.StatusOK, resp.StatusCode, fmt.Sprintf("%s: %s", path, answer))
	require.NoError(r.t, json.Unmarshal(answer, reply))
}
