package forgetest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/githubschema"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// complaints counts errors in place of failing.
type complaints struct {
	testing.TB
	count int
}

func (c *complaints) Errorf(string, ...any) { c.count++ }

func TestTheObserverNoticesWhatGitHubDoesNotDescribe(t *testing.T) {
	t.Parallel()
	const review = `/repos/team/widgets/pulls/1/reviews`
	for name, c := range map[string]struct {
		method, path, request, reply string
		want                         int
	}{
		"all is well":       {"GET", review + "?per_page=5", "", "[]", 0},
		"unknown path":      {"GET", review + "s", "", "[]", 1},
		"unknown parameter": {"GET", review + "?limit=5", "", "[]", 1},
		"wrong request":     {"POST", review, `{"event": "LIKE"}`, "{}", 1},
		"missing fields":    {"GET", review, "", `[{"id": 1}]`, 1},
	} {
		header := http.Header{"Content-Type": {"application/json"}}
		req := httptest.NewRequestWithContext(t.Context(), c.method, c.path, nil)
		req.Header = header
		seen := &complaints{TB: t}
		githubschema.OpenAPI(seen)(standin.Exchange{
			Request: req, RequestBody: []byte(c.request), Status: http.StatusOK, Header: header, Body: []byte(c.reply), Injected: c.request != "",
		})
		assert.Equal(t, c.want, seen.count, name)
	}
}

func TestGitHubQueriesAreAsItsSchemaHasThem(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]int{`{ viewer { login } }`: 0, `{ viewer { nickname } }`: 1, `query($id: ID!) { node(id: $id) { id } }`: 1} {
		seen := &complaints{TB: t}
		githubschema.GraphQL(seen)(standin.Exchange{
			Request: httptest.NewRequestWithContext(t.Context(), http.MethodPost, standin.GraphQLPath, nil), RequestBody: []byte(`{"query": "` + query + `"}`),
		})
		assert.Equal(t, want, seen.count, query)
	}

	// Together these send every document that the adapter has.
	opts := standin.Options{Kind: standin.GitHub, Observe: githubschema.GraphQL(t)}
	authoring(t, standinWorld(t, opts))
	reviewThreads(t, standinWorld(t, opts))
	requiredChecksAndApprovals(t, standinWorld(t, standin.Options{Kind: standin.GitHub, App: true, Observe: opts.Observe}))
	s := forgetest.NewScene(t, opts)
	s.Open("a", "main")
	mergeQueue(t, s)
}

// These are the stand-in's replies that the contract does not reach.
func TestTheRestOfTheStandinIsAsGitHubDescribes(t *testing.T) {
	t.Parallel()
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub, Observe: githubschema.OpenAPI(t)})
	send := func(method, path, body string) int {
		req := got(http.NewRequestWithContext(t.Context(), method, s.APIURL+"/repos/team/widgets"+path, strings.NewReader(body)))(t)
		req.Header = http.Header{"Authorization": {"token " + s.Writer.Token}, "Content-Type": {"application/json"}}
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	require.NoError(t, s.Repo.Stack(s.Writer, s.Open("a", "main"), s.Open("b", "a")))
	got(s.Repo.Open(s.Reader, standin.NewPull{Branch: "b", Fork: got(s.Repo.Fork(s.Reader))(t)}))(t)

	assert.Equal(t, 200, send("GET", "/pulls", ""))
	assert.Equal(t, 422, send("PATCH", "/pulls/2", `{"base": "main"}`))
	merge := fmt.Sprintf("/pulls/%d/merge", s.Open("c", "main"))
	assert.Equal(t, 403, send("PUT", "/pulls/1/merge", `{}`), "a stack has a route of its own")
	assert.Equal(t, 409, send("PUT", merge, `{"sha": "1234"}`))
	assert.Equal(t, 200, send("PUT", merge, `{"merge_method": "rebase"}`))
	assert.Equal(t, 405, send("PUT", merge, `{}`))
	assert.Equal(t, 204, send("DELETE", "/git/refs/heads/a", ""))
	assert.Equal(t, 422, send("DELETE", "/git/refs/heads/a", ""))
	s.SetRateLimit(0, time.Now().Add(time.Hour))
	assert.Equal(t, 403, send("GET", "", ""))
	s.SetRevoked(s.Writer, true)
	assert.Equal(t, 401, send("GET", "/pulls/1", ""))
}
