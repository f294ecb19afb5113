package restacking

import (
	"fmt"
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

func TestALandingWritesToEachPullRequestOnlyAFewTimes(t *testing.T) {
	s := story.OnGitHub(t)
	branches := s.LongChain(6)
	counts := map[string]int{}
	requests := s.Land(branches)
	for _, request := range requests {
		counts[request.Method+" "+request.Path]++
	}
	top := s.Repo.Comments(s.Pulls[branches[5]])[0]
	require.Equal(t, 3, counts[fmt.Sprint("PATCH /repos/team/shelf/issues/comments/", top.ID)], "it waits, it is restacked, it is merged")
	require.Equal(t, len(branches)+1, counts["GET /repos/team/shelf/branches/main"], "its rules are read for the order, and anew for each merge")
}
