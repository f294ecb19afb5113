package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/testenv"
)

type linesOnly struct{}

func (linesOnly) Handles(string, ...fs.FS) bool { return false }

func (linesOnly) Merge(context.Context, string, []byte, []byte, []byte) ([]byte, bool, error) {
	return nil, false, os.ErrInvalid
}

// cpu is the time of this process and of the children that it has waited for.
func cpu(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// BenchmarkReplay moves 27 commits on 9 branches off a squashed parent, three ways.
// Each round has a new trunk, so that none finds its objects written already.
func BenchmarkReplay(b *testing.B) {
	for _, files := range []int{2_000, 20_000, 100_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			ctx := b.Context()
			checkout := &Repo{Dir: b.TempDir(), env: append(isolatedEnv(), "GIT_COMMITTER_NAME=writer", "GIT_COMMITTER_EMAIL=writer@example.com")}
			defer checkout.Close()
			git := func(args ...string) string {
				out, err := checkout.run(ctx, append([]string{"-c", "maintenance.auto=false"}, args...)...)
				require.NoError(b, err)
				return out
			}
			git("init", "--quiet", "--initial-branch=unborn")
			_, err := checkout.feed(ctx, testenv.ChainShape(files, 10), "fast-import", "--quiet")
			require.NoError(b, err)
			heads, err := checkout.Branches(ctx)
			require.NoError(b, err)
			squashed := git("merge-tree", "main", "P0")
			by := Committer{Name: "writer", Email: "writer@example.com"}

			measure := func(b *testing.B, prepare func(), move func(onto string)) {
				var costs []time.Duration
				for b.Loop() {
					tree, err := checkout.PutFile(ctx, squashed, "round", []byte(time.Now().String()))
					require.NoError(b, err)
					trunk, err := checkout.WriteCommit(ctx, Commit{Tree: tree, Parents: []string{heads["main"]}}, by)
					require.NoError(b, err)
					require.NoError(b, checkout.Close())
					prepare()
					before := cpu(b)
					move(trunk.ID)
					costs = append(costs, cpu(b)-before)
				}
				slices.Sort(costs)
				b.ReportMetric(float64(costs[len(costs)/2].Microseconds())/1000, "cpu-ms")
				b.ReportMetric(0, "ns/op")
			}
			b.Run("harness", func(b *testing.B) {
				measure(b, func() {}, func(onto string) {
					mirror, err := OpenMirror(ctx, checkout.Dir+"/.git")
					require.NoError(b, err)
					replayer := Replayer{Repo: mirror, By: by, Files: linesOnly{}}
					for i := 1; i < 10; i++ {
						commits, err := mirror.Log(ctx, []string{heads[fmt.Sprint("P", i)]}, heads[fmt.Sprint("P", i-1)])
						require.NoError(b, err)
						done, err := replayer.Replay(ctx, onto, []Pick{{Commit: commits[0]}, {Commit: commits[1]}, {Commit: commits[2]}})
						require.NoError(b, err)
						onto = done.Head
					}
					require.NoError(b, mirror.Close())
				})
			})
			b.Run("git-replay", func(b *testing.B) {
				if version, _ := Installed(); !version.atLeast(Version{2, 53}) {
					b.Skip("git replay --ref-action needs git 2.53")
				}
				measure(b, func() {}, func(onto string) { git("replay", "--ref-action=print", "--contained", "--onto", onto, "P0..P9") })
			})
			b.Run("git-rebase", func(b *testing.B) {
				measure(b, func() {
					git("switch", "--quiet", "--detach", heads["P9"])
					for branch, head := range heads {
						git("branch", "--force", branch, head)
					}
					git("switch", "--quiet", "P9")
					time.Sleep(1100 * time.Millisecond) // git reads each file that is as new as its index
					git("status", "--short")
				}, func(onto string) { git("rebase", "--quiet", "--update-refs", "--onto", onto, "P0") })
			})
		})
	}
}
