package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// figures collects each round's measurements, and reports their medians.
type figures map[string][]float64

func (f figures) add(unit string, value float64) { f[unit] = append(f[unit], value) }

func (f figures) time(unit string, took time.Duration) { f.add(unit, took.Seconds()*1000) }

func (f figures) report(b *testing.B) {
	for unit, values := range f {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
	b.ReportMetric(0, "ns/op")
}

func importShape(s *story.Story, files, pulls int) {
	s.Feed(testenv.ChainShape(files, pulls), "--git-dir", s.Repo.Path, "fast-import", "--quiet", "--force")
	s.Must(s.Repo.Notice(s.Writer))
}

// quiet waits until the server has stopped asking the forge.
func quiet(s *story.Story) {
	for seen := -1; seen != len(s.Forge.Requests()); time.Sleep(1500 * time.Millisecond) {
		seen = len(s.Forge.Requests())
	}
}

var peakMemory = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// BenchmarkRestack times the real program from a merge's webhook to the end of
// its push, with a warm mirror of 20,000 files, beside git rebase in a checkout.
// The forge's work on the fetch and the push counts too. The trunk's 50 new
// commits are in the mirror already, or else come with the merge.
func BenchmarkRestack(b *testing.B) {
	for _, shape := range []restackShape{{10, true}, {10, false}, {100, true}} {
		b.Run(fmt.Sprintf("prs=%d/fetched=%t", shape.pulls, shape.fetched), func(b *testing.B) {
			measured := figures{}
			for b.Loop() {
				timeRestack(b, shape, measured)
			}
			measured.report(b)
		})
	}
}

type restackShape struct {
	pulls   int
	fetched bool
}

// ownCPU is the time of this process, which is the forge, and of the children that it has waited for.
func ownCPU(b *testing.B) time.Duration { return cpuTime(b, &os.Process{Pid: os.Getpid()}) }

func timeRestack(b *testing.B, shape restackShape, measured figures) {
	s, pulls := story.New(b, story.AsApp), shape.pulls
	importShape(s, 20_000, pulls)
	trunk := s.Repo.Head("main")
	moveTrunk := func(to string) {
		s.OnForge("update-ref", "refs/heads/main", to)
		s.Must(s.Repo.Notice(s.Writer))
	}
	if !shape.fetched {
		moveTrunk(s.Repo.Head("start"))
	}
	top := fmt.Sprint("P", pulls-1)
	for i, base := 0, "main"; i < pulls; i, base = i+1, fmt.Sprint("P", i) {
		number, err := s.Repo.Open(s.Writer, standin.NewPull{Branch: fmt.Sprint("P", i), Base: base})
		s.Must(err)
		s.Pulls[fmt.Sprint("P", i)] = number
		s.Git("fetch", "--quiet", "origin", fmt.Sprintf("P%d:P%[1]d", i))
	}
	server, _ := s.Serve("HARNESS_SWEEP_INTERVAL=1h")
	s.Repo.Install(s.Writer)
	s.Until("the chain is seen", func() bool { return len(s.BotComments(top, "chain")) == 1 })
	quiet(s)
	s.Forge.Hooks.Hold()
	moveTrunk(trunk)
	s.Merge("P0", standin.Squash)
	s.Git("fetch", "--quiet")
	s.On(top)
	quiet(s)
	s.Git("status", "--short")
	s.Forge.ClearLogs()

	serverBefore, forgeBefore, pushed := cpuTime(b, server.Process), ownCPU(b), make(chan struct{})
	// Git's time counts once it has ended, which it has by the first comment.
	s.Forge.Inject(standin.Fault{Path: "/issues/comments/", Before: func() {
		defer close(pushed)
		measured.time("harness-cpu-ms", cpuTime(b, server.Process)-serverBefore)
		measured.time("forge-cpu-ms", ownCPU(b)-forgeBefore)
	}})
	old, begun := s.Repo.Head(top), time.Now()
	s.Forge.Hooks.Release(standin.AsIs)
	s.Until("the push is done", func() bool { return s.Repo.Head(top) != old })
	took := time.Since(begun)
	<-pushed
	measured.time("harness-ms", took)
	quiet(s)
	measured.add("api-calls", float64(len(s.Forge.Requests())))
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid)); err == nil {
		kilobytes, _ := strconv.ParseFloat(string(peakMemory.FindSubmatch(status)[1]), 64)
		measured.add("peak-MB", kilobytes/1000)
	}
	s.Must(server.Process.Kill())

	before, begun := ownCPU(b), time.Now()
	s.Git("rebase", "--quiet", "--update-refs", "--onto", "origin/main", "P0")
	measured.time("git-rebase-ms", time.Since(begun))
	measured.time("git-rebase-cpu-ms", ownCPU(b)-before)
}
