package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

func benchmarkBothModes(b *testing.B, run func(*testing.B, *fixture)) {
	b.Run("none", func(b *testing.B) { run(b, newFixture(b)) })
	b.Run("bubblewrap", func(b *testing.B) { run(b, newSandboxedFixture(b)) })
}

func (f *fixture) commitManyFiles() {
	files := map[string]string{}
	for i := range 20_000 {
		files[fmt.Sprintf("src/%d/%d/file%d.go", i%20, i%1000, i)] = strings.Repeat(fmt.Sprintf("// line of file %d\n", i), 50)
	}
	f.commit(files)
	f.git("gc", "--quiet")
}

func milliseconds(total time.Duration, b *testing.B) float64 {
	return total.Seconds() * 1000 / float64(b.N)
}

// BenchmarkFirstPrompt times Execute, with a warm mirror of 20,000 files and a
// fetch over HTTP, until the agent answers its prompt. It alternates with a
// plain "git worktree add".
func BenchmarkFirstPrompt(b *testing.B) {
	benchmarkBothModes(b, func(b *testing.B, f *fixture) {
		f.commitManyFiles()
		f.do(scripted.Use(1, 0), scripted.Hang())
		remote := git.Remote{URL: "http://" + newDispatcher(f).address + job.Path("1") + job.GitRoute, Password: leaseToken}
		untilPrompt := func() (took time.Duration) {
			ctx, stop := context.WithCancelCause(b.Context())
			defer stop(nil)
			began := time.Now()
			result := f.open().Execute(ctx, f.job, remote, "", job.Observer{Progress: func(p job.Progress) {
				if p.Usage.Tokens > 0 && took == 0 {
					took = time.Since(began)
					stop(errAbandoned)
				}
			}})
			require.NotZero(b, took, result.Stop)
			f.runner.storage.cleanups.Wait()
			return took
		}
		untilPrompt()

		var ours, plain time.Duration
		for b.Loop() {
			plain += f.timeWorktreeAdd()
			ours += untilPrompt()
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(milliseconds(ours, b), "runner-ms")
		b.ReportMetric(milliseconds(plain, b), "worktree-add-ms")
	})
}

func (f *fixture) timeWorktreeAdd() time.Duration {
	dir, began := filepath.Join(filepath.Dir(f.data), "plain"), time.Now()
	f.git("worktree", "add", "--quiet", "--force", "--detach", dir)
	took := time.Since(began)
	require.NoError(f, os.RemoveAll(dir))
	return took
}

// BenchmarkCleanRoom times a clean room with a snapshot, at 20,000 files, from an agent's commit until a first command has run.
// No spare room is ready, as one mostly is. It alternates with "git worktree add", and the target is half of that.
func BenchmarkCleanRoom(b *testing.B) {
	f := newSandboxedFixture(b)
	f.commitManyFiles()
	f.do()
	f.job.Install.Command = "mkdir deps; cd deps; seq 30000 | xargs touch"
	ctx, space, err := f.open().openSpace(b.Context(), f.job)
	require.NoError(b, err)
	defer space.close()
	e := &execution{runner: f.runner, job: f.job, space: space}
	require.NoError(b, errors.Join(e.begin(b.Context()), e.checkOut(ctx, git.Remote{URL: f.origin})))
	defer e.close()
	commit, err := e.tree.Variant(ctx, f.job.Base, "Work", []git.Edit{git.PutFile("src/0/0/file0.go", []byte("changed"))})
	require.NoError(b, err)
	var ours, plain time.Duration
	for b.Loop() {
		plain += f.timeWorktreeAdd()
		began := time.Now()
		room, err := e.cleanRoom(ctx, commit)
		require.NoError(b, err)
		ended, err := room.shell(ctx, "test -f deps/30000; grep -q changed src/0/0/file0.go", false, nil, io.Discard)
		ours += time.Since(began)
		require.NoError(b, err)
		require.Zero(b, ended.status)
		room.close()
		f.runner.storage.cleanups.Wait()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(ours, b), "room-ms")
	b.ReportMetric(milliseconds(plain, b), "worktree-add-ms")
}

// BenchmarkCancel times from the server's order until it has the result, with
// 20,000 files. The order comes just after a heartbeat. The target is 3 s.
func BenchmarkCancel(b *testing.B) {
	benchmarkBothModes(b, func(b *testing.B, f *fixture) {
		f.commitManyFiles()
		f.gate()
		d := newDispatcher(f)
		var total time.Duration
		for b.Loop() {
			wait := d.serve(b.Context(), Server{Once: true})
			d.awaitActivity("until")
			began := time.Now()
			d.cancel.Store(true)
			require.Equal(b, job.Cancelled, (<-d.results).Stop.Cause)
			total += time.Since(began)
			require.NoError(b, wait())
			f.runner.storage.cleanups.Wait()
			d.cancel.Store(false)
			d.activity.Store(new(string))
			d.queue <- f.job
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(milliseconds(total, b), "cancel-ms")
	})
}

// BenchmarkFlood reports the peak memory of a runner process whose job prints
// 1 GB. The target is 100 MB.
func BenchmarkFlood(b *testing.B) {
	const gigabyte = 1 << 30
	for _, c := range []struct {
		name   string
		action scripted.Action
		verify string
	}{
		{"nothing", scripted.Say("Done."), "true"},
		{"messages", scripted.FloodText(gigabyte), "true"},
		{"one line", scripted.FloodStdout(gigabyte), "true"},
		{"stderr", scripted.FloodStderr(gigabyte), "true"},
		{"verify", scripted.Say("Done."), fmt.Sprintf("yes output | head -c %d", gigabyte)},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := newSandboxedFixture(b)
			f.settings.AnthropicKey = modelKey
			f.do(scripted.Write("a.txt", "a"), c.action)
			f.verify(c.verify)
			d := newDispatcher(f)
			var peak float64
			for b.Loop() {
				status, err := d.runnerCommand().Output()
				require.NoError(b, err)
				require.Len(b, d.handedIn(), 1)
				kilobytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)
				require.NoError(b, err)
				peak = max(peak, kilobytes*1024/1e6)
				d.queue <- f.job
			}
			b.ReportMetric(peak, "peak-MB")
		})
	}
}
