package bench

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// These benchmarks measure the real program on Linux, against the stand-in for GitHub.

func onEachDatabase(b *testing.B, measure func(*testing.B, *story.Story)) {
	b.Run("sqlite", func(b *testing.B) { measure(b, story.New(b, story.AsApp)) })
	b.Run("postgres", func(b *testing.B) { measure(b, storyOnPostgres(b)) })
}

func storyOnPostgres(b *testing.B) *story.Story {
	url := testenv.StartPostgres(b, "fsync=on").NewDatabase(b)
	s := story.New(b, story.AsApp)
	s.Settings.DatabaseURL = url
	return s
}

// serveQuietly starts a server that logs as in production, and sweeps only at its start.
func serveQuietly(s *story.Story, env ...string) (*story.Process, string) {
	return s.Serve(append([]string{"HARNESS_DATABASE_URL=" + s.Settings.DatabaseURL, "HARNESS_LOG_LEVEL=info", "HARNESS_SWEEP_INTERVAL=1h"}, env...)...)
}

// fleet makes repositories that each have the chain main ← X ← Y.
func fleet(s *story.Story, prefix string, size int) (repos []*standin.Repo) {
	for i := range size {
		repos = append(repos, s.AddChainedRepo(fmt.Sprint("team/", prefix, i)))
	}
	return repos
}

func untilAllHandled(s *story.Story) {
	s.Must(s.Forge.Hooks.Wait(context.Background()))
	for deadline := time.Now().Add(10 * time.Minute); rows(s, `repos WHERE wanted OR lease_holder <> '' OR sweep_cursor = '{}' OR id IN (SELECT repo_id FROM deferred_wakes)`) > 0; time.Sleep(200 * time.Millisecond) {
		require.False(s.T, time.Now().After(deadline), "the server does not come to rest")
	}
}

// timeMerges merges X in each repository, and times from their webhooks until each Y is pushed.
func timeMerges(s *story.Story, repos ...*standin.Repo) time.Duration {
	s.Forge.Hooks.Hold()
	old := map[*standin.Repo]string{}
	for _, repo := range repos {
		old[repo] = repo.Head("Y")
		s.Must(repo.Merge(s.Writer, 1, standin.Squash))
	}
	begun := time.Now()
	s.Forge.Hooks.Release(standin.AsIs)
	for _, repo := range repos {
		s.Until("it is restacked", func() bool { return repo.Head("Y") != old[repo] })
	}
	return time.Since(begun)
}

// cpuTime includes that of the children which have ended.
func cpuTime(b *testing.B, p *os.Process) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid))
	require.NoError(b, err)
	_, fields, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(fields)[11:15] {
		ticks, err := strconv.Atoi(field)
		require.NoError(b, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

func peakMegabytes(b *testing.B, p *os.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	require.NoError(b, err)
	kilobytes, err := strconv.ParseFloat(string(peakMemory.FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kilobytes / 1000
}

// BenchmarkResume kills a server in the middle of a restack, and times from the
// kill to the push: by that server started again, or by another that was running.
func BenchmarkResume(b *testing.B) {
	measure := func(b *testing.B, s *story.Story, takeover bool) {
		measured := figures{}
		for round := 0; b.Loop(); round++ {
			server, _ := serveQuietly(s)
			repo := fleet(s, fmt.Sprint("round", round, "-"), 1)[0]
			untilAllHandled(s)
			reached, killed, old := make(chan struct{}), make(chan struct{}), repo.Head("Y")
			s.Forge.Inject(standin.Fault{Method: http.MethodPatch, Path: "/pulls/2", Status: http.StatusBadGateway, Before: func() { close(reached); <-killed }})
			s.Must(repo.Merge(s.Writer, 1, standin.Squash))
			<-reached
			var next *story.Process
			if takeover {
				next, _ = serveQuietly(s, "HARNESS_DATA_DIR="+filepath.Join(s.Dir, "other"))
			}
			begun := time.Now()
			s.Must(server.Process.Kill())
			server.ExitCode()
			close(killed)
			if !takeover {
				next, _ = serveQuietly(s)
			}
			s.Until("it is restacked", func() bool { return repo.Head("Y") != old })
			measured.time("resumed-ms", time.Since(begun))
			untilAllHandled(s)
			s.Must(next.Process.Kill())
			next.ExitCode()
		}
		measured.report(b)
	}
	b.Run("restart", func(b *testing.B) { onEachDatabase(b, func(b *testing.B, s *story.Story) { measure(b, s, false) }) })
	b.Run("takeover", func(b *testing.B) { measure(b, storyOnPostgres(b), true) })
}

// BenchmarkIdleSweep counts all requests, also those answered 304, while 1,000
// repositories are idle. The sweep's interval is a hundredth of its default, so an
// hour takes 36 s. It measures one whole round, after the first contact.
func BenchmarkIdleSweep(b *testing.B) {
	const repos, speedUp = 1000, 100
	s := story.New(b, story.AsApp)
	server, _ := serveQuietly(s, fmt.Sprint("HARNESS_SWEEP_INTERVAL=", 30*time.Second/speedUp))
	for i := range repos {
		repo, err := s.Forge.CreateRepo(fmt.Sprint("team/r", i))
		s.Must(err)
		repo.Install(s.Writer)
	}
	untilAllHandled(s)
	// A round is the time between two sweeps of the repository that came last, when the server knew them all.
	nextRound := func() {
		last := fmt.Sprint(`repos WHERE id = `, repos, ` AND sweeps > `)
		made := 0
		for rows(s, fmt.Sprint(last, made)) > 0 {
			made++
		}
		for rows(s, fmt.Sprint(last, made)) == 0 {
			time.Sleep(500 * time.Millisecond)
		}
	}
	nextRound()
	measured := figures{}
	for b.Loop() {
		s.Forge.ClearLogs()
		begun := time.Now()
		nextRound()
		hours, requests := time.Since(begun).Hours()*speedUp, s.Forge.Requests()
		measured.add("requests/h", float64(len(requests))/hours)
		measured.add("not-304/h", float64(len(slices.DeleteFunc(requests, func(r standin.Request) bool { return r.Status == http.StatusNotModified })))/hours)
		measured.add("round-h", hours)
	}
	measured.add("peak-MB", peakMegabytes(b, server.Process))
	measured.report(b)
}

// BenchmarkMerges compares 100 merges in 100 repositories with 10 in 10, each with
// one child to restack, on warm mirrors. CPU time is the server's and its git's.
func BenchmarkMerges(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, s *story.Story) {
		server, _ := serveQuietly(s)
		measured := figures{}
		cost := func(name string, size int) (wall, cpu, calls float64) {
			repos := fleet(s, name, size)
			untilAllHandled(s)
			s.Forge.ClearLogs()
			before := cpuTime(b, server.Process)
			took := timeMerges(s, repos...)
			untilAllHandled(s)
			return took.Seconds(), (cpuTime(b, server.Process) - before).Seconds(), float64(len(s.Forge.Requests()))
		}
		for round := 0; b.Loop(); round++ {
			fewWall, fewCPU, fewCalls := cost(fmt.Sprint("few", round, "-"), 10)
			wall, cpu, calls := cost(fmt.Sprint("many", round, "-"), 100)
			measured.add("wall-100/10", wall/fewWall)
			measured.add("cpu-100/10", cpu/fewCPU)
			measured.add("calls-100/10", calls/fewCalls)
			measured.add("wall-ms/merge", wall*10)
			measured.add("cpu-ms/merge", cpu*10)
			measured.add("calls/merge", calls/100)
		}
		measured.add("peak-MB", peakMegabytes(b, server.Process))
		measured.report(b)
	})
}

// BenchmarkNeighbours times one restack on a server that is otherwise idle, and
// then beside each kind of trouble. The figures are medians of five restacks.
func BenchmarkNeighbours(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, s *story.Story) {
		_, other := serveQuietly(s, "HARNESS_DATABASE_URL=", "HARNESS_DATA_DIR="+filepath.Join(s.Dir, "other"), "HARNESS_REPOS=team/busy-elsewhere*")
		_, url := serveQuietly(s)
		measured := figures{}
		for round := 0; b.Loop(); round++ {
			beside := func(name string, size int, trouble func(neighbours []*standin.Repo, theirGit string) (end func())) {
				prefix := fmt.Sprint(name, round, "-")
				timed, neighbours := fleet(s, "timed-"+prefix, 5), fleet(s, prefix, size)
				untilAllHandled(s)
				end := trouble(neighbours, "/team/"+prefix+`\d+\.git/`)
				for _, repo := range timed {
					measured.time(name+"-ms", timeMerges(s, repo))
				}
				end()
				untilAllHandled(s)
			}
			mergeAll := func(repos []*standin.Repo) {
				for _, repo := range repos {
					s.Must(repo.Merge(s.Writer, 1, standin.Squash))
				}
				s.Must(s.Forge.Hooks.Wait(b.Context()))
			}
			beside("alone", 0, func([]*standin.Repo, string) func() { return func() {} })
			flood := func(to string, about []*standin.Repo) (end func()) { // 500 deliveries a second
				flooding, stop := context.WithCancel(b.Context())
				deliveries := realDeliveries(s, b, about)
				var sender sync.WaitGroup
				sender.Go(func() {
					sendAtPace(flooding, to+"/webhooks/github", deliveries, 100_000, fmt.Sprint("flood", round, "-"))
				})
				return func() { stop(); sender.Wait() }
			}
			// A flood of another server shows how much of the delay comes only of sharing the machine.
			beside("busy-elsewhere", 1, func(busy []*standin.Repo, _ string) func() { return flood(other, busy) })
			beside("busy", 1, func(busy []*standin.Repo, _ string) func() {
				end := flood(url, busy)
				s.Until("the flood is under way", func() bool {
					time.Sleep(200 * time.Millisecond)
					return rows(s, fmt.Sprint(`events WHERE key LIKE 'delivery:flood`, round, `-%'`)) >= webhooksPerSecond
				})
				return end
			})
			beside("huge", 80, func(huge []*standin.Repo, theirGit string) func() { // their fetches do not end
				done := make(chan struct{})
				lift := s.Forge.Inject(standin.Fault{Path: theirGit, Times: -1, Before: func() { <-done }})
				mergeAll(huge)
				quiet(s)
				return func() { lift(); close(done) }
			})
			beside("failing", 32, func(failing []*standin.Repo, theirGit string) func() {
				lift := s.Forge.Inject(standin.Fault{Path: theirGit, Times: -1, Status: http.StatusInternalServerError})
				mergeAll(failing)
				s.Until("each has failed five times", func() bool {
					time.Sleep(200 * time.Millisecond)
					return rows(s, `repos WHERE failures >= 5`) == len(failing)
				})
				return func() {
					lift()
					s.Until("they recover", func() bool { time.Sleep(200 * time.Millisecond); return rows(s, `repos WHERE failures > 0`) == 0 })
				}
			})
		}
		measured.report(b)
	})
}
