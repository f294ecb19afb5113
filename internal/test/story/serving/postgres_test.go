package serving

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/app"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// TestOnPostgres tells the main stories once more, and those that need a shared database.
func TestOnPostgres(t *testing.T) {
	story.OnPostgres(t, map[string]func(*testing.T){
		"the metrics":               TestMetricsFollowTheQueueAndOutliveTheServer,
		"bad deliveries":            TestBadDeliveries,
		"an upgrade":                TestTheFirstReleasesWorkIsCarriedOn,
		"two servers":               twoServersShareTheWork,
		"pages":                     TestARunsPage,
		"sessions":                  TestSessionsAndTheCausesOfFailures,
		"a second server":           aSecondServerTellsOfTheFirst,
		"a lost disk":               aServerWithAnEmptyDiskGoesOn,
		"a peer that is not set up": aServerWithoutAForgeTakesNoWork,
		"its webhooks and claims":   aServerWithoutAForgeTurnsWorkAway,
	})
}

// startPeer starts one more server on the story's database, with a data folder of its own.
func startPeer(s *story.Story, name string, settings config.Server) *app.Server {
	settings.DataDir = filepath.Join(s.Dir, name)
	ctx, cancel := context.WithCancel(zerolog.New(&s.Log).With().Str("server", name).Logger().WithContext(context.Background()))
	server, err := app.Start(ctx, settings)
	s.T.Cleanup(func() {
		cancel()
		if server != nil {
			s.Must(server.Wait())
		}
	})
	s.Must(err)
	return server
}

// balance returns the URL of a load balancer that sends each request to the next server.
func balance(s *story.Story, servers ...string) string {
	var turn atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			target, _ := url.Parse(servers[turn.Add(1)%int64(len(servers))])
			r.SetURL(target)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	s.T.Cleanup(balancer.Close)
	return balancer.URL
}

// The branch moves during the run, so its second job starts from commits that only one server has made.
func twoServersShareTheWork(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(story.Task("T003", working.Action(), scripted.Write("T003", "done\n")))
	s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "join"
	s.Start()
	front := balance(s, s.Server.URL, startPeer(s, "second", s.Settings).URL)
	s.Forge.Hooks.SendTo(front + "/webhooks/github")
	s.Spawn([]string{"HARNESS_SERVER_URL=" + front, "HARNESS_RUNNER_TOKEN=join"}, "runner", "--sandbox", "none", "--data-dir", filepath.Join(s.Dir, "runner"))
	s.WithSpec("run:\n  verify: test -f T003\n")
	s.Grow("B", "A")

	s.Comment("A", "/harness run T003")
	working.Await()
	s.On("A")
	s.Commit("a3", "a3", "a3\n")
	s.Push("A")
	working.Open()
	s.Settle()
	require.Len(t, s.Replies("A"), 1)
	s.Shows("A", "main", "a1", "a2", "a3", "T003: Count the items", "Record T003 as completed")

	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
	s.Says(s.ChainComment("B"), "Restacked")
	require.NotContains(t, s.Log.String(), `"level":"error"`)
}

// The forge forgets the heads from before the restack, so the undo has them from the database alone.
func aServerWithAnEmptyDiskGoesOn(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	before := s.Heads("B", "C")
	s.Merge("A", standin.Squash)
	s.Settle()
	s.Stop()
	s.Must(os.RemoveAll(s.Settings.DataDir))
	s.OnForge("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now", "gc", "--quiet", "--prune=now")
	require.NotContains(t, s.OnForge("cat-file", "--batch-all-objects", "--batch-check"), before[1])

	s.Start()
	s.Say("B", "/harness undo")
	require.Equal(t, before, s.Heads("B", "C"))
}

func aServerWithoutAForgeTakesNoWork(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T003", scripted.Write("T003", "done\n")))
	bare := s.Settings
	bare.GitHub, bare.Repos, bare.AdminToken = config.GitHub{}, nil, ""
	startPeer(s, "bare", bare)
	s.Says(s.Log.String(), "The admin token works only on this server")
	s.WithSpec("")
	s.Grow("B", "A")
	s.Say("A", "/harness run T003")
	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
	s.Says(s.OnForge("show", "main:T003"), "done")
	require.NotContains(t, s.Log.String(), `"level":"error"`)
}
