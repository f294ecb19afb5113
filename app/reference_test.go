package app

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/reference"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// everyRoute is the handler of a server that has all three forges. Only GitHub answers as one.
func everyRoute(t *testing.T) (*Server, http.Handler) {
	hub, err := standin.Start(standin.Options{Kind: standin.GitHub, Dir: filepath.Join(t.TempDir(), "forge")})
	require.NoError(t, err)
	t.Cleanup(func() { hub.Close() })
	other := config.Forge{URL: hub.URL, Token: "token", WebhookSecret: "secret"}
	s := &Server{parts: &errgroup.Group{}, connections: connections{made: make(chan struct{})}}
	require.NoError(t, s.configure(t.Context(), config.Server{Listen: "127.0.0.1:0", DataDir: t.TempDir(), Repos: []string{"**"}, SweepInterval: time.Hour,
		GitHub: config.GitHub{APIURL: hub.APIURL, Token: hub.Bot.Token, WebhookSecret: "secret"}, GitLab: other, Gitea: other}))
	require.NoError(t, s.openStore(t.Context()))
	t.Cleanup(func() { require.NoError(t, s.Wait()) })
	handler := s.routes(t.Context())
	_, err = s.accounts[0].Repos(t.Context()) // so that a rate limit is known
	require.NoError(t, err)
	return s, handler
}

// patternsIn searches a ServeMux's own fields, since it has no way to list its routes.
func patternsIn(v reflect.Value, found map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		patternsIn(v.Elem(), found)
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			patternsIn(item, found)
		}
	case reflect.Struct:
		if v.Type().String() == "http.pattern" {
			found[v.FieldByName("str").String()] = true
		}
		for _, field := range v.Fields() {
			patternsIn(field, found)
		}
	default:
	}
}

// plumbing is reached only from a page that the same server has just sent, so it may change.
// /setup/progress is not: GitHub keeps it as the App's setup URL.
var plumbing = []string{"GET /static/{name}", "GET /sign-in", "POST /sign-in", "POST /sign-out", "POST /runs/{key}/end", "POST /setup", "GET /setup/created"}

func TestReferenceOfRoutes(t *testing.T) {
	_, handler := everyRoute(t)
	found := map[string]bool{}
	patternsIn(reflect.ValueOf(handler), found)
	routes := slices.Collect(maps.Keys(found))
	_, section, _ := strings.Cut(reference.Page(t, "server.md"), "\n## Routes\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var documented []string
	for _, row := range reference.Rows(section) {
		documented = append(documented, strings.Split(strings.Trim(row[0], "`"), "`, `")...)
	}
	assert.ElementsMatch(t, routes, documented, "docs/server.md (list B) must name each route once (list A)")
	assert.Subset(t, routes, plumbing)
	reference.Promised(t, "routes", slices.DeleteFunc(routes, func(route string) bool { return slices.Contains(plumbing, route) }))
}

func scrape(t *testing.T, handler http.Handler) string {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, reply.Code)
	return reply.Body.String()
}

func TestReferenceOfMetrics(t *testing.T) {
	_, handler := everyRoute(t)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape(t, handler)))
	require.NoError(t, err)
	rows := [][]string{{"Metric", "Type", "Labels", "Meaning"}}
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(families)) {
		if family := families[name]; strings.HasPrefix(name, "harness_") {
			var labels []string
			for _, label := range family.GetMetric()[0].GetLabel() {
				labels = append(labels, label.GetName())
			}
			kind := strings.ToLower(family.GetType().String())
			rows = append(rows, []string{reference.Code(name), kind, reference.Code(labels...), family.GetHelp()})
			entries = append(entries, strings.Join(append([]string{name, kind}, labels...), " "))
		}
	}
	reference.Section(t, "server.md", "metrics", reference.Table(rows...))
	reference.Promised(t, "metrics", entries)
}

// An autoscaler would take a queue of zero at its word.
func TestMetricsLeaveTheQueueOutWhileTheDatabaseIsAway(t *testing.T) {
	s, handler := everyRoute(t)
	require.NoError(t, s.closeStore())
	s.closeStore = func() error { return nil }
	text := scrape(t, handler)
	require.Contains(t, text, "\nharness_database_up 0\n")
	require.Contains(t, text, "\nharness_restack_duration_seconds_count")
	require.NotContains(t, text, "harness_queue_length")
}
