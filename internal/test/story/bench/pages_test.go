package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/app/queue"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/store"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const (
	storedRuns = 10_000
	pageLoads  = 20
)

// storeHistory fills a database with 200 repositories. One has all the runs, 200 open
// pull requests and 100 specs. It returns the key of a run whose steps are at their limit.
func storeHistory(s *story.Story) (key string) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	s.Must(os.MkdirAll(s.Settings.DataDir, 0o700))
	db, err := store.Open(ctx, filepath.Join(s.Settings.DataDir, "harness.db"))
	s.Must(err)
	defer func() { s.Must(db.Close()) }()
	q, err := queue.Attach(ctx, db)
	s.Must(err)
	for id := range int64(200) {
		_, err := db.AddEvents(ctx, forge.Repo{Forge: "github", ID: id + 1, Name: fmt.Sprint("past/repo-", id)})
		s.Must(err)
	}
	s.Must(db.WakeForSpecScan(ctx, 1))
	// Only a pass may write, so one lends its lease.
	leases, served := make(chan *store.Lease), make(chan error, 1)
	go func() {
		served <- q.Serve(ctx, queue.Work{
			Sweep: func(context.Context, store.Repo) (store.Cursor, time.Time) {
				return store.Cursor{}, time.Now().Add(time.Hour)
			},
			Pass: func(_ context.Context, lease *store.Lease) error { leases <- lease; <-ctx.Done(); return nil },
		})
	}()
	defer func() { stop(); s.Must(<-served) }()
	lease, runs := <-leases, pastRuns()
	storeRepoPage(s, ctx, lease)
	for _, r := range runs {
		s.Must(lease.SaveRun(ctx, r))
	}
	last := runs[len(runs)-1]
	s.Must(lease.QueueJob(ctx, last, job.Job{ID: "long"}, nil))
	storeLongTrace(s, ctx, db)
	last.Job = ""
	s.Must(lease.SaveRun(ctx, last))
	return last.Key
}

func pastRuns() (runs []*run.Run) {
	for i := range storedRuns {
		r := &run.Run{ID: fmt.Sprint("1-", i), Pull: forge.Pull{Number: 1 + i%200, Link: "#1", Branch: "work"}, Kind: "tasks", Reported: true,
			CreatedAt: time.Now().Add(time.Duration(i-storedRuns) * time.Minute), Phases: []run.Phase{{}}, Usage: job.Usage{Tokens: 50_000}}
		for task := range 5 {
			r.Phases[0].Tasks = append(r.Phases[0].Tasks, run.Task{TaskResult: job.TaskResult{ID: fmt.Sprint("T00", task)}, Title: "Count the items on the shelf"})
		}
		r.End(nil)
		if i%5 == 0 {
			r.End(&job.Stop{Cause: job.SameFailure, Detail: strings.Repeat("a test failed\n", 300)})
		}
		runs = append(runs, r)
	}
	return runs
}

func storeRepoPage(s *story.Story, ctx context.Context, lease *store.Lease) {
	prs := graph.Graph{}
	for n := 1; n <= 200; n++ {
		p := prs.Add(forge.Pull{Number: n, Title: "Count the items", State: forge.Open, Branch: fmt.Sprint("work-", n), Base: "main"})
		p.Verdict = graph.UpToDate
		if n%10 != 1 {
			p.Parent = n - 1
		}
	}
	totals, trees := summary.Chains(prs)
	_, err := lease.SaveChains(ctx, totals, trees)
	s.Must(err)
	var specs []summary.Spec
	for n := range 100 {
		tasks := slices.Repeat([]summary.Task{{ID: "T001", Title: "Count the items on the shelf", Status: tasklist.Pending}}, 80)
		specs = append(specs, summary.Spec{Path: fmt.Sprint("specs/", n), Counts: spec.TaskCounts{Total: len(tasks)}, Phases: []summary.Phase{{Tasks: tasks}}})
	}
	s.Must(lease.SaveSpecs(ctx, "1", specs))
}

// storeLongTrace stores it in the pieces of a job that took a quarter of an hour.
func storeLongTrace(s *story.Story, ctx context.Context, db *store.Store) {
	lease, err := db.Claim(ctx, job.Claim{Runner: "past"}, false, nil)
	s.Must(err)
	var steps bytes.Buffer
	var pieces []job.Piece
	encoder := json.NewEncoder(&steps)
	s.Must(encoder.Encode(job.Step{Kind: job.StageBegan, Title: "Working on T001"}))
	for sent := 0; sent < job.Steps.Limit(); sent = steps.Len() {
		call := strconv.Itoa(sent)
		s.Must(encoder.Encode(job.Step{Kind: job.ToolCalled, Call: call, Title: "go test ./...", Tool: "execute"}))
		s.Must(encoder.Encode(job.Step{Kind: job.ToolEnded, Call: call, Text: strings.Repeat("ok  \tshelf/items\t0.012s\n", 40)}))
		pieces = append(pieces, job.Piece{Stream: job.Steps, Offset: sent, Data: bytes.Clone(steps.Bytes()[sent:])})
	}
	s.Must(db.AddToTrace(ctx, store.Ticket{Job: lease.Job.ID, Token: lease.Token}, pieces))
}

var residentSize = regexp.MustCompile(`VmRSS:\s+(\d+) kB`)

func residentMB(s *story.Story, p *story.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	s.Must(err)
	kB, err := strconv.ParseFloat(string(residentSize.FindSubmatch(status)[1]), 64)
	s.Must(err)
	return kB * 1024 / 1e6
}

// processorTime is in ticks of 10 ms. It hardly depends on what else the machine is doing.
func processorTime(s *story.Story, p *story.Process) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
	s.Must(err)
	var user, system int64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	s.Must(err)
	return time.Duration(user+system) * 10 * time.Millisecond
}

// BenchmarkServer starts the built program, at first on an empty folder and then
// with 10,000 runs stored. It must be ready in 1 s, idle under 60 MB, and serve each page in 100 ms.
func BenchmarkServer(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads a process's memory from /proc")
	}
	s, measured := story.New(b, story.AsApp), figures{}
	key, admin := storeHistory(s), s.Admin()
	_, err := story.Binary()
	s.Must(err)
	start := func(name, dataDir string) (*story.Process, string) {
		began := time.Now()
		p, url := s.Serve("HARNESS_DATA_DIR="+dataDir, "HARNESS_ADMIN_TOKEN="+story.AdminToken, "HARNESS_REPOS=team/shelf")
		require.Equal(b, http.StatusOK, admin.Get(url+"/readyz").Status)
		measured.time(name+"-ready-ms", time.Since(began))
		measured.time(name+"-ready-cpu-ms", processorTime(s, p))
		time.Sleep(3 * time.Second)
		measured.add(name+"-idle-MB", residentMB(s, p))
		return p, url
	}
	stop := func(p *story.Process) { s.Must(p.Process.Signal(os.Interrupt)); require.Zero(b, p.ExitCode()) }
	for b.Loop() {
		first, _ := start("first", b.TempDir())
		stop(first)
		server, url := start("full", s.Settings.DataDir)
		for name, path := range map[string]string{"overview": "/", "repo": "/repos/1", "oldest-runs": "/repos/1?page=500", "run": "/runs/" + key} {
			before := processorTime(s, server)
			for range pageLoads {
				began := time.Now()
				page := admin.Get(url + path)
				measured.time(name+"-ms", time.Since(began))
				require.Contains(b, page.HTML, "5 tasks, T000 to T004")
			}
			measured.time(name+"-cpu-ms", (processorTime(s, server)-before)/pageLoads)
		}
		measured.add("browsed-MB", residentMB(s, server))
		stop(server)
	}
	measured.report(b)
}
