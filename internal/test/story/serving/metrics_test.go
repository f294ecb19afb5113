package serving

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// scrape returns each series by its name and labels, as the server writes them.
func scrape(s *story.Story) map[string]float64 {
	s.T.Helper()
	reply, err := http.Get(s.Server.URL + "/metrics") //nolint:noctx // the server is on loopback
	s.Must(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	s.Must(err)
	require.Equal(s.T, http.StatusOK, reply.StatusCode, "%s", body)
	require.NotRegexp(s.T, "shelf|team|writer", string(body), "anyone can read the metrics")
	series := map[string]float64{}
	for _, line := range story.Lines(string(body)) {
		if name, value, _ := strings.Cut(line, " "); strings.HasPrefix(name, "harness_") {
			series[name], err = strconv.ParseFloat(value, 64)
			s.Must(err)
		}
	}
	return series
}

func measures(s *story.Story, want map[string]float64) {
	s.T.Helper()
	require.Subset(s.T, scrape(s), want)
}

func TestMetricsFollowTheQueueAndOutliveTheServer(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "nobody joins with this"
	working := s.Gate()
	s.Agent(story.Task("T003", working.Action(), scripted.Write("count", "3\n"), scripted.Use(1200, 0.02)), story.Task("T002", scripted.NeedsPerson("Which colour?")))
	s.WithSpec("")
	s.Settle()
	const done, blocked = `harness_run_duration_seconds_count{kind="tasks",outcome="done"}`, `harness_run_duration_seconds_count{kind="tasks",outcome="blocked"}`
	measures(s, map[string]float64{"harness_database_up": 1, "harness_repositories": 1, "harness_repositories_failing": 0, "harness_queue_length": 0,
		"harness_queue_age_seconds": 0, "harness_events_pending": 0, "harness_events_age_seconds": 0, "harness_tokens_total": 0, done: 0})

	asked := time.Now().Truncate(time.Millisecond)
	s.Comment("A", "/harness run T003")
	s.Until("the job is queued", func() bool { return scrape(s)["harness_queue_length"] == 1 })
	s.Stop()
	s.Start()
	waited := scrape(s)["harness_queue_age_seconds"]
	require.Positive(t, waited, "a server that did not queue the job knows of it")
	require.Less(t, waited, time.Since(asked).Seconds())

	s.Stop()
	s.Settings.RunnerSlots = 1
	s.Start()
	working.Await()
	measures(s, map[string]float64{"harness_queue_length": 0, "harness_queue_age_seconds": 0, "harness_jobs_running": 1})
	working.Open()
	s.Settle()
	measures(s, map[string]float64{"harness_jobs_running": 0, "harness_tokens_total": 1200, done: 1, blocked: 0})
	require.Greater(t, scrape(s)[strings.Replace(done, "_count", "_sum", 1)], waited)

	s.Say("A", "/harness run T002")
	s.Say("A", "/harness status")
	measures(s, map[string]float64{done: 1, blocked: 1})
}

func TestMetricsCountRestacksAndTheRateLimit(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const moved, stopped = `harness_restack_duration_seconds_count{outcome="moved"}`, `harness_restack_duration_seconds_count{outcome="stopped"}`
		s.Chain()
		measures(s, map[string]float64{moved: 0, stopped: 0})

		s.Forge.SetRateLimit(3000, time.Now().Add(time.Hour))
		s.Squash("A")
		label := `{forge="` + string(s.Forge.Kind()) + `"}`
		measures(s, map[string]float64{moved: 1, stopped: 0, "harness_rate_limit" + label: 5000})
		require.InDelta(s.T, 2900, scrape(s)["harness_rate_limit_remaining"+label], 99)

		s.OnMain("clash", "c1", "something else\n")
		s.Squash("B")
		measures(s, map[string]float64{moved: 1})
		require.Positive(s.T, scrape(s)[stopped])
	})
}
