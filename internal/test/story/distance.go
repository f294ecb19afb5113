package story

import (
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

// LongChain is main ← P0x ← P1x and so on, in one push. It returns the branches.
func (s *Story) LongChain(pulls int) []string {
	s.T.Helper()
	branches := make([]string, pulls)
	for i := range branches {
		// The letter keeps the second file of one apart from the files of the twelfth.
		branches[i] = fmt.Sprintf("P%dx", i)
	}
	s.growLine("main", branches...)
	s.Settle()
	return branches
}

// SquashFromAfar merges with a delay on each request, up to the end of the push that follows.
// It returns the round trips in a row from the webhook to there, and their time.
func (s *Story) SquashFromAfar(branch string, delay time.Duration) (roundTrips int, took time.Duration) {
	s.T.Helper()
	s.Forge.Hooks.Hold()
	s.Merge(branch, standin.Squash)
	s.Forge.ClearLogs()
	s.Forge.Delay(delay)
	before := make(chan int, 1)
	s.Forge.BeforePush(func() {
		s.Forge.Delay(0)
		before <- s.Forge.RoundTrips()
	})
	begun := time.Now()
	s.Forge.Hooks.Release(standin.AsIs)
	s.Until("the push is done", func() bool { return len(s.Forge.Pushes()) > 0 })
	took = time.Since(begun)
	s.Settle()
	return <-before + 1, took
}

// Land has the bot land a chain in which all may be merged at once, and returns the requests that this took.
func (s *Story) Land(branches []string) []standin.Request {
	s.T.Helper()
	top := branches[len(branches)-1]
	s.Forge.ClearLogs()
	s.Comment(top, "/harness land --method squash")
	for _, branch := range branches {
		s.Until(branch+" is merged", func() bool { return s.Pull(branch).State == "merged" })
	}
	s.Settle()
	return s.Forge.Requests()
}
