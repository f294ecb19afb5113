package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func onEachForge(b *testing.B, sizes []int, measure func(s *story.Story, pulls int, measured figures)) {
	for _, options := range []standin.Options{story.AsApp, story.AsGitLab} {
		for _, pulls := range sizes {
			b.Run(fmt.Sprintf("%s/prs=%d", options.Kind, pulls), func(b *testing.B) {
				measured := figures{}
				for b.Loop() {
					measure(story.New(b, options), pulls, measured)
				}
				measured.report(b)
			})
		}
	}
}

// BenchmarkRoundTrips counts the requests in a row, git's too, from a merge's webhook
// to the end of the push. It takes the worse of a chain's first merge and its second.
func BenchmarkRoundTrips(b *testing.B) {
	onEachForge(b, []int{5, 30, 100}, func(s *story.Story, pulls int, measured figures) {
		branches := s.LongChain(pulls)
		first, took := s.SquashFromAfar(branches[0], 100*time.Millisecond)
		second, _ := s.SquashFromAfar(branches[1], 100*time.Millisecond)
		measured.add("round-trips", float64(max(first, second)))
		measured.time("ms", took)
	})
}

// BenchmarkLanding counts the requests to the API from /harness land to the end of a whole chain.
func BenchmarkLanding(b *testing.B) {
	onEachForge(b, []int{20, 100}, func(s *story.Story, pulls int, measured figures) {
		requests := s.Land(s.LongChain(pulls))
		measured.add("requests/PR", float64(len(requests))/float64(pulls))
	})
}

// BenchmarkLargeFile weighs the database after five merges below a pull request that has a file of 10 MB.
func BenchmarkLargeFile(b *testing.B) {
	measured := figures{}
	for b.Loop() {
		s := story.New(b, story.AsApp)
		branches := s.LongChain(6)
		noise := make([]byte, 10e6)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
		s.Commit("add a large file", "large", string(noise))
		s.Push(branches[5])
		s.Settle()
		for _, branch := range branches[:5] {
			s.Squash(branch)
		}
		s.Stop()
		database, err := os.Stat(datadir.Dir(s.Settings.DataDir).Database())
		s.Must(err)
		measured.add("database-MB", float64(database.Size())/1e6)
	}
	measured.report(b)
}
