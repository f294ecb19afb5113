package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

const (
	runnerToken = "the-runner-token"
	leaseToken  = "the-lease-token"
	patience    = 3 * time.Minute
)

// A dispatcher is the server's side of the protocol, for a fixture's job.
type dispatcher struct {
	*fixture
	address string
	queue   chan job.Job
	results chan job.Result
	bundle  string

	cancel, lost, toldLost atomic.Bool
	// slow holds back the answer to a result until a heartbeat has found the lease ended.
	slow atomic.Bool
	// While away is set, requests are cut off without an answer, and counted.
	// To close the port instead would let another test take it.
	away                      atomic.Bool
	cutHeartbeats, cutUploads atomic.Int32
	heartbeats                atomic.Int32
	// outages is how many more uploads are answered with 503.
	outages  atomic.Int32
	claim    atomic.Pointer[job.Claim]
	activity atomic.Pointer[string]
}

func newDispatcher(f *fixture) *dispatcher {
	d := &dispatcher{
		fixture: f, bundle: filepath.Join(f.TempDir(), "bundle"),
		queue: make(chan job.Job, 2), results: make(chan job.Result, 2),
	}
	d.activity.Store(new(string))
	d.queue <- f.job
	d.start()
	return d
}

func (d *dispatcher) start() {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+job.ClaimPath, d.serveClaim)
	route := func(method, path string, handle http.HandlerFunc) {
		mux.HandleFunc(method+" "+job.Path("{id}")+path, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			switch {
			case d.away.Load() && path == job.HeartbeatRoute:
				d.cutHeartbeats.Add(1)
				panic(http.ErrAbortHandler)
			case d.away.Load():
				d.cutUploads.Add(1)
				panic(http.ErrAbortHandler)
			case password != leaseToken && r.Header.Get("Authorization") != "Bearer "+leaseToken:
				w.WriteHeader(http.StatusUnauthorized)
			case d.lost.Load():
				d.toldLost.Store(true)
				w.WriteHeader(http.StatusGone)
			case (path == job.BundleRoute || path == job.ResultRoute) && d.outages.Add(-1)%2 == 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			default:
				handle(w, r)
			}
		})
	}
	route("", job.GitRoute+"/", func(w http.ResponseWriter, r *http.Request) {
		(&cgi.Handler{
			Path: testenv.Program(d, "git"), Args: []string{"http-backend"}, Root: job.Path(r.PathValue("id")) + job.GitRoute,
			Env: []string{"GIT_PROJECT_ROOT=" + d.origin + "/.git", "GIT_HTTP_EXPORT_ALL=1"},
		}).ServeHTTP(w, r)
	})
	route("POST", job.HeartbeatRoute, func(w http.ResponseWriter, r *http.Request) {
		d.heartbeats.Add(1)
		d.activity.Store(&decode[job.Progress](r).Activity)
		_ = json.NewEncoder(w).Encode(job.Orders{Cancel: d.cancel.Load(), Steers: d.steers.soFar()})
	})
	route("GET", job.ImagesRoute, func(w http.ResponseWriter, _ *http.Request) {
		for _, image := range d.job.Images {
			_, _ = w.Write(image.Data)
		}
	})
	route("POST", job.TraceRoute, func(http.ResponseWriter, *http.Request) {})
	route("PUT", job.BundleRoute, func(_ http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		assert.NoError(d, os.WriteFile(d.bundle, content, 0o600))
	})
	route("POST", job.ResultRoute, func(_ http.ResponseWriter, r *http.Request) {
		d.results <- *decode[job.Result](r)
		if d.slow.Load() {
			d.lost.Store(true)
			for !d.toldLost.Load() && pause.For(r.Context(), 10*time.Millisecond) {
			}
			pause.For(r.Context(), job.HeartbeatEvery) // for a runner that would wrongly give up
		}
	})

	server := httptest.NewServer(mux)
	d.address = server.Listener.Addr().String()
	// Close waits for the handlers, which use the test's folders.
	d.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
}

func decode[T any](r *http.Request) *T {
	message := new(T)
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, message)
	return message
}

func (d *dispatcher) serveClaim(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+runnerToken {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	d.claim.Store(decode[job.Claim](r))
	select {
	case j := <-d.queue:
		_ = json.NewEncoder(w).Encode(job.Lease{Job: j, Token: leaseToken})
	case <-r.Context().Done():
	}
}

// serve starts the runner, and returns a function that waits for Serve's end.
func (d *dispatcher) serve(ctx context.Context, server Server) func() error {
	server.URL, server.Token = "http://"+d.address+"/", runnerToken+"\n"
	runner, ended := d.open(), make(chan error, 1)
	go func() { ended <- runner.Serve(ctx, server) }()
	wait := sync.OnceValue(func() error { return <-ended })
	d.Cleanup(func() { _ = wait() })
	return wait
}

func (d *dispatcher) awaitActivity(text string) {
	require.Eventually(d, func() bool { return strings.Contains(*d.activity.Load(), text) }, patience, 10*time.Millisecond)
}

func (d *dispatcher) handedIn() []string {
	require.Len(d, d.results, 1)
	d.git("fetch", "--quiet", d.bundle, job.BundleRef)
	return d.history(<-d.results)
}

// gate makes the agent write a file and then wait, until the returned function is called.
func (f *fixture) gate() (open func()) {
	f.do(scripted.Write("a.txt", "a"), f.awaiting("gate"))
	return func() { writeFile(f, f.shared("gate"), "") }
}

func (f *fixture) awaiting(name string) scripted.Action {
	return scripted.Run("until test -f " + f.shared(name) + "; do sleep 0.05; done")
}

// meeting holds agents up until so many have come.
func (f *fixture) meeting(count int) scripted.Action {
	arrivals, ctx := f.note("arrivals"), f.Context()
	arrived, done := f.notes["arrivals"], make(chan struct{})
	f.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for len(arrived.text(f)) < count && pause.For(ctx, 20*time.Millisecond) {
		}
		assert.NoError(f, os.WriteFile(f.shared("met"), nil, 0o644))
	}()
	return scripted.Run("echo > " + arrivals + "; " + f.awaiting("met").Text)
}

// serveUntilGate returns when a leased job's agent waits at its gate.
func serveUntilGate(ctx context.Context, t *testing.T, server Server) (d *dispatcher, open func(), wait func() error) {
	f := newFixture(t)
	open = f.gate()
	d = newDispatcher(f)
	wait = d.serve(ctx, server)
	d.awaitActivity("until")
	return d, open, wait
}

func TestOnceDoesOneJobAndRetriesItsUploads(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.settings.Labels = []string{"gpu", " arm"}
	f.do(scripted.Write("a.txt", "a"))
	d := newDispatcher(f)
	d.queue <- f.job
	d.outages.Store(4)
	require.NoError(t, d.serve(t.Context(), Server{Slots: 4, Once: true})())
	assert.Equal(t, []string{"First task: a.txt"}, d.handedIn())
	assert.Equal(t, []string{"gpu", "arm"}, d.claim.Load().Labels)
	assert.Len(t, d.queue, 1)
}

func TestALeasedJobsImagesReachItsAgent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.job.Images = []job.Image{{Name: "one", MediaType: "image/png", Data: []byte("first"), Size: 5}, {Name: "two", MediaType: "image/gif", Data: []byte{0, 255}, Size: 2}}
	f.do(scripted.Write("a.txt", "a"))
	require.NoError(t, newDispatcher(f).serve(t.Context(), Server{Once: true})())
	for _, image := range f.job.Images {
		assert.Contains(t, f.prompts()[0], fmt.Sprintf("The image %q:\n%s", image.Name, scripted.Image(image.MediaType, image.Data)))
	}
}

func TestSlotsRunAtTheSameTime(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.do(f.meeting(2), scripted.NoChangeNeeded("met"))
	d := newDispatcher(f)
	d.queue <- f.job
	d.serve(t.Context(), Server{Slots: 2})
	first, second := <-d.results, <-d.results
	assert.Nil(t, first.Stop)
	assert.Nil(t, second.Stop)
	assert.NotEqual(t, first.Worktree.Path, second.Worktree.Path)
}

func TestAnOrderToCancelHandsInTheWork(t *testing.T) {
	t.Parallel()
	d, _, wait := serveUntilGate(t.Context(), t, Server{Once: true})
	d.cancel.Store(true)
	require.NoError(t, wait())
	assert.Equal(t, []string{"First task (unfinished): a.txt"}, d.handedIn())
}

func TestALostLeaseStopsTheJob(t *testing.T) {
	t.Parallel()
	d, _, wait := serveUntilGate(t.Context(), t, Server{Once: true})
	d.lost.Store(true)
	assert.ErrorContains(t, wait(), "lease is lost")
	d.requireNoWorktree()
}

func TestAHeartbeatThatOvertakesTheResultLosesNoLease(t *testing.T) {
	t.Parallel()
	d, open, wait := serveUntilGate(t.Context(), t, Server{Once: true})
	d.slow.Store(true)
	open()
	require.NoError(t, wait())
	assert.Equal(t, []string{"First task: a.txt"}, d.handedIn())
}

func TestDrainingFinishesRunningJobsAndTakesNoMore(t *testing.T) {
	t.Parallel()
	drain := make(chan struct{})
	d, open, wait := serveUntilGate(t.Context(), t, Server{Slots: 1, Drain: drain})
	close(drain)
	d.queue <- d.job
	open()
	require.NoError(t, wait())
	assert.Equal(t, []string{"First task: a.txt"}, d.handedIn())
	assert.Len(t, d.queue, 1)
}

func TestStoppingHandsInNothing(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	d, _, wait := serveUntilGate(ctx, t, Server{Slots: 2})
	stop()
	require.NoError(t, wait())
	assert.Empty(t, d.results)
	assert.NoFileExists(t, d.bundle)
	d.requireNoWorktree()
}

func TestAJobSurvivesARestartOfTheServer(t *testing.T) {
	t.Parallel()
	d, open, wait := serveUntilGate(t.Context(), t, Server{Once: true})
	d.away.Store(true)
	require.Eventually(t, func() bool { return d.cutHeartbeats.Load() > 0 }, patience, 10*time.Millisecond)
	open()
	require.Eventually(t, func() bool {
		running, err := os.ReadDir(filepath.Join(d.data, "runner", "jobs"))
		return err == nil && len(running) == 0
	}, patience, 10*time.Millisecond)
	// One upload may have been on its way before the job ended.
	before := d.cutUploads.Load()
	require.Eventually(t, func() bool { return d.cutUploads.Load() > before+1 }, patience, 10*time.Millisecond)
	d.away.Store(false)
	require.NoError(t, wait())
	assert.Equal(t, []string{"First task: a.txt"}, d.handedIn())
}

func TestAWrongAddressOrTokenIsNamed(t *testing.T) {
	f := newFixture(t)
	url := "http://" + newDispatcher(f).address
	for want, server := range map[string]Server{
		"HARNESS_RUNNER_TOKEN":    {URL: url, Token: "wrong", Slots: 2},
		"HARNESS_SERVER_URL":      {URL: url + "/elsewhere", Token: runnerToken, Slots: 1},
		"must start with http://": {URL: "localhost:8080", Slots: 1},
	} {
		assert.ErrorContains(t, f.open().Serve(t.Context(), server), want)
	}
}

// A runnerProcess is what the test binary needs to be a runner of its own.
type runnerProcess struct {
	Settings  config.Runner
	Data, URL string
}

const runnerRole = "be-a-runner"

func (d *dispatcher) runnerCommand() *exec.Cmd {
	spec, err := json.Marshal(runnerProcess{Settings: d.settings, Data: d.data, URL: "http://" + d.address})
	require.NoError(d, err)
	cmd := exec.CommandContext(d.Context(), os.Args[0], runnerRole, string(spec))
	cmd.Stderr = os.Stderr
	return cmd
}

// serveIfAsked does one job, and prints the kernel's account of its own process.
func serveIfAsked() {
	if len(os.Args) != 3 || os.Args[1] != runnerRole {
		return
	}
	var spec runnerProcess
	_ = json.Unmarshal([]byte(os.Args[2]), &spec)
	r, err := New(spec.Settings, spec.Data, zerolog.Nop())
	if err == nil {
		err = r.Serve(context.Background(), Server{URL: spec.URL, Token: runnerToken, Once: true})
		r.Close()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status, _ := os.ReadFile("/proc/self/status")
	fmt.Printf("%s", status)
	os.Exit(0)
}

func TestAKilledRunnerLeavesNoProcessAndItsSuccessorCleansUp(t *testing.T) {
	inAllModes(t, func(t *testing.T, f *fixture) {
		f.job.Setup = "mkdir -p frozen/inner; chmod 500 frozen; " + f.holdLock("setup")
		f.do(scripted.Run(f.holdLock("agent")), scripted.Run("sleep 3600"))
		d := newDispatcher(f)
		f.needLocks()
		process := d.runnerCommand()
		require.NoError(t, process.Start())
		d.awaitActivity("sleep 3600")
		assert.True(t, f.locked("setup") && f.locked("agent"))
		_, err := New(f.settings, f.data, zerolog.Nop())
		assert.ErrorContains(t, err, "another runner is using")

		require.NoError(t, process.Process.Kill())
		require.Error(t, process.Wait())
		require.Eventually(t, func() bool { return !f.locked("setup") && !f.locked("agent") }, patience, 10*time.Millisecond)
		assert.DirExists(t, filepath.Join(f.data, "runner", "jobs", "1", "agent", "work"))
		f.open()
		f.requireNoWorktree()
	})
}
