package stacking

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// nativeChain is main ← A ← B ← C, of which GitHub has the first two in a stack.
func nativeChain(t *testing.T) *story.Story {
	s := story.OnGitHub(t)
	s.Chain()
	s.Must(s.Repo.Stack(s.Writer, s.Pulls["A"], s.Pulls["B"]))
	s.Settle()
	return s
}

func TestLandMergesANativeStackAsEachPasses(t *testing.T) {
	s := nativeChain(t)
	for _, branch := range []string{"A", "B", "C"} {
		s.ReportCI(branch, forge.Success)
	}
	s.Comment("C", "/harness land --method squash")
	landing(s, "C", waitsFor(s, "B", "its checks to appear"))
	landed(s, "A")

	s.ReportCI("B", forge.Success)
	landing(s, "C", waitsFor(s, "C", "its checks to appear"))
	s.ReportCI("C", forge.Success)
	landing(s, "C", "Landed 3 pull requests")
	landed(s, "A", "B", "C")
	require.Equal(t, map[string]int{"C": 1}, rewrites(s), "the stack's restacks are GitHub's")
}

func TestLandMergesANativeStackByAnyMethod(t *testing.T) {
	for _, method := range []string{"merge", "rebase"} {
		t.Run(method, func(t *testing.T) {
			s := nativeChain(t)
			s.Comment("B", "/harness land --method "+method)
			landing(s, "B", "Landed 2 pull requests")
			landed(s, "A", "B")
			require.Empty(t, rewrites(s)["B"])
		})
	}
}

func TestLandStopsInANativeStack(t *testing.T) {
	asked := func(t *testing.T) *story.Story {
		s := nativeChain(t)
		s.Repo.HoldAsyncMerges()
		s.Comment("B", "/harness land --method squash")
		landing(s, "B", waitsFor(s, "A", "the forge to show its merge"))
		return s
	}
	t.Run("GitHub refuses", func(t *testing.T) {
		s := asked(t)
		s.Must(s.Repo.EndAsyncMerge(s.Pulls["A"], "The stack is not linear."))
		landing(s, "B", "The stack is not linear.")
		landed(s)
	})
	t.Run("a push that is no rebase", func(t *testing.T) {
		s := asked(t)
		_, err := s.Repo.Commit(s.Writer, standin.Commit{Branch: "B", Message: "more", Files: map[string]string{"b1": "unseen"}})
		s.Must(err)
		landing(s, "B", "Someone pushed", "may yet carry that out")
		landed(s)
	})
	t.Run("GitHub cannot rebase", func(t *testing.T) {
		s := asked(t)
		s.OnMain("clash", "b1", "main's")
		s.Must(s.Repo.EndAsyncMerge(s.Pulls["A"], ""))
		landing(s, "B", waitsFor(s, "B", "GitHub to rebase"))
		s.Pass(5 * time.Minute)
		landing(s, "B", "gh stack rebase")
		landed(s, "A")
		require.Empty(t, rewrites(s)["B"])
	})
}
