//go:build linux

package faults

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// form is a way to deploy. Without runners, the server's own does the jobs.
type form struct {
	postgres         bool
	servers, runners int
}

// cluster is a deployment on loopback, with the forge that it serves.
type cluster struct {
	t                *testing.T
	dir              string
	forge            *standin.Forge
	writer           *standin.User
	postgres         *testenv.Postgres
	database         *sql.DB
	servers, runners []*process

	outage   atomic.Bool  // the database is away
	outageAt atomic.Int64 // when it last came back
}

func startCluster(t *testing.T, f form) *cluster {
	dir, err := os.MkdirTemp("", "faults-")
	require.NoError(t, err)
	c := &cluster{t: t, dir: dir}
	t.Cleanup(c.remove)
	c.forge, err = standin.Start(standin.Options{Kind: standin.GitHub, App: true, Dir: filepath.Join(dir, "forge")})
	require.NoError(t, err)
	t.Cleanup(c.forge.Close)
	c.writer = c.forge.AddUser("writer", standin.Writer)
	key := filepath.Join(dir, "app.pem")
	require.NoError(t, errors.Join(os.WriteFile(key, c.forge.PrivateKey, 0o600), os.Mkdir(filepath.Join(dir, "logs"), 0o700)))

	// Each task leaves a file of its own, and a process that the runner must end.
	agent, err := scriptedtest.CommandIn(dir, scripted.Always(scripted.Run("sleep 3600 >/dev/null 2>&1 & mktemp work-XXXXXXXX"), scripted.Sleep(300*time.Millisecond)))
	require.NoError(t, err)
	common := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "HARNESS_SANDBOX=none", "HARNESS_RUNNER_TOKEN=join",
		"HARNESS_LOG_LEVEL=debug", "HARNESS_AGENT_CLAUDE=" + shellquote.Join(agent...)}
	settings := append([]string{"HARNESS_LISTEN=127.0.0.1:0", "HARNESS_SWEEP_INTERVAL=1s", fmt.Sprint("HARNESS_GITHUB_APP_ID=", c.forge.AppID),
		"HARNESS_GITHUB_PRIVATE_KEY_FILE=" + key, "HARNESS_GITHUB_WEBHOOK_SECRET=" + c.forge.WebhookSecret}, common...)
	if f.runners > 0 {
		settings = append(settings, "HARNESS_RUNNER_SLOTS=0")
	}
	driver, source := "sqlite", "file:"+filepath.Join(dir, "server1", "harness.db")+"?mode=ro"
	if f.postgres {
		c.postgres = testenv.StartPostgres(t)
		driver, source = "pgx", c.postgres.NewDatabase(t)
		settings = append(settings, "HARNESS_DATABASE_URL="+source)
	}
	c.database, err = sql.Open(driver, source)
	require.NoError(t, err)
	c.database.SetMaxIdleConns(0) // an open SQLite file would spare a killed server its recovery

	for n := range f.servers {
		way := &tap{}
		api := strings.Replace(c.forge.APIURL, c.forge.URL, c.listen(way.to(c.forge.URL)), 1)
		server := c.newProcess(fmt.Sprint("server", n+1), "serve", append([]string{"HARNESS_GITHUB_API_URL=" + api}, settings...))
		server.tap, c.servers = way, append(c.servers, server)
	}
	front := c.listen(c.balancer())
	for n := range f.runners {
		c.runners = append(c.runners, c.newProcess(fmt.Sprint("runner", n+1), "runner", append([]string{"HARNESS_SERVER_URL=" + front}, common...)))
	}
	c.forge.Hooks.SendTo(front + "/webhooks/github")
	c.run()
	return c
}

func (c *cluster) newProcess(name, command string, env []string) *process {
	data := filepath.Join(c.dir, name)
	require.NoError(c.t, os.Mkdir(data, 0o700))
	return &process{name: name, data: data, args: []string{command, "--data-dir", data}, env: env}
}

func (c *cluster) processes() []*process {
	return slices.Concat(c.servers, c.runners)
}

func (c *cluster) run() {
	var supervisors sync.WaitGroup
	for _, p := range c.processes() {
		supervisors.Go(func() { c.supervise(c.t.Context(), p) })
	}
	c.t.Cleanup(supervisors.Wait)
	for _, server := range c.servers {
		eventually(c.t, func() error { return unless(server.address() != "", "%s does not serve", server.name) })
	}
}

func (c *cluster) remove() {
	for pid := range c.strays() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	if c.t.Failed() {
		c.t.Logf("The logs, data folders and repositories are kept in %s. Repeat with -seed %d -faults %d.", c.dir, *seed, *faults)
		return
	}
	eventually(c.t, func() error { return os.RemoveAll(c.dir) })
}

func (c *cluster) listen(handler http.Handler) string {
	server := httptest.NewServer(handler)
	c.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// balancer sends each request to the next server that is up, and never repeats one.
func (c *cluster) balancer() http.Handler {
	var turn atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first := int(turn.Add(1))
		for n := range c.servers {
			if address := c.servers[(first+n)%len(c.servers)].address(); address != "" {
				proxyTo(address, func() { w.WriteHeader(http.StatusBadGateway) }).ServeHTTP(w, r)
				return
			}
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	})
}

func proxyTo(address string, failed func()) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", address },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { failed() },
	}
}

// atRest fails while the database shows work that is owed, under way or failing.
func (c *cluster) atRest() error {
	var repos, events, runs, jobs int
	err := c.database.QueryRowContext(c.t.Context(), `SELECT
		(SELECT count(*) FROM repos WHERE wanted OR lease_holder <> '' OR last_error <> '' OR sweep_cursor = '{}'),
		(SELECT count(*) FROM events WHERE payload IS NOT NULL),
		(SELECT count(*) FROM runs WHERE NOT idle),
		(SELECT count(*) FROM jobs WHERE state <> 'finished')`).Scan(&repos, &events, &runs, &jobs)
	return errors.Join(err, unless(repos+events+runs+jobs == 0, "still busy: %d repositories, %d events, %d runs, %d jobs", repos, events, runs, jobs))
}
