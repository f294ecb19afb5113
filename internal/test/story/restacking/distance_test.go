package restacking

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/story"
)

// The chain has more commits than git offers a remote in its first round.
func TestAMergeIsEightRoundTripsFromItsPush(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		branches := s.LongChain(10)
		roundTrips, _ := s.SquashFromAfar(branches[0], 250*time.Millisecond)
		require.LessOrEqual(s.T, roundTrips, 8)
		s.Shows(branches[1], "main", "p1x1", "p1x2")
		s.Shows(branches[9], branches[8], "p9x1", "p9x2")
	})
}
