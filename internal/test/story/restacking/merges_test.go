package restacking

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about how, where and in what order pull requests are merged.

func TestRestackAfterASquashWhereEveryCommitEditsOneFile(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		base := "main"
		for _, branch := range []string{"A", "B", "C"} {
			s.Branch(branch, base)
			s.Commit(branch+" first", "list", branch+" first\n")
			s.Commit(branch+" second", "list", branch+" second\n")
			s.Open(branch, base)
			base = branch
		}
		s.Settle()
		oldB := s.Repo.Head("B")
		s.Forge.ClearLogs()

		s.Squash("A")

		s.Shows("B", "main", "B first", "B second")
		s.Shows("C", "B", "C first", "C second")
		require.Equal(s.T, "C second", s.File("C", "list"))
		pushes := s.Forge.Pushes()
		require.Len(s.T, pushes, 1)
		require.True(s.T, pushes[0].Atomic)
		require.Len(s.T, pushes[0].Moved, 2)
		s.Says(s.ChainComment("B"), "`A` · merged", "`B` · up to date** 👈 you are here", "`C` · up to date",
			oldB[:10]+" → "+s.Repo.Head("B")[:10], "Its diff is unchanged", "git pull --rebase")
		s.Says(s.ChainComment("C"), "`C` · up to date** 👈 you are here")
		if s.Is(standin.GitLab) {
			require.Empty(s.T, s.Repo.Statuses(oldB), "it would keep a pipeline running for good")
		} else {
			require.Equal(s.T, forge.Pending, s.Repo.Status(oldB, "harness/chain").State)
		}
		require.Equal(s.T, forge.Success, s.Status("B"))
	})
}

func TestRestackAfterAMergeByRebase(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.OnMain("other", "other", "work\n")
		s.Merge("A", standin.Rebase)
		s.Settle()
		s.Shows("B", "main", "b1", "b2")
		s.Shows("C", "B", "c1", "c2")
	})
}

// mergeKeepingCommits has a method of each forge that rewrites no commit.
var mergeKeepingCommits = map[forge.Kind]standin.Method{standin.GitHub: standin.MergeCommit, standin.GitLab: standin.FastForward}

func TestRestackRewritesNothingAfterAMergeCommitOrFastForward(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		before := s.Heads("B", "C")
		s.Merge("A", mergeKeepingCommits[s.Forge.Kind()])
		s.Settle()
		s.Shows("B", "main", "b1", "b2")
		require.Equal(s.T, before, s.Heads("B", "C"))
		require.Empty(s.T, s.Forge.Pushes())
	})
}

func TestRestackWaitsForTheMergeQueue(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	before := s.Heads("A", "B", "C")
	s.Must(s.Repo.Enqueue(s.Writer, s.Pulls["A"]))
	s.Settle()
	require.Equal(t, before, s.Heads("A", "B", "C"))
	require.Equal(t, "A", s.Pull("B").Base)

	// B is queued before the bot hears that A has merged.
	s.Forge.Hooks.Hold()
	s.Merge("A", standin.Squash)
	s.Must(s.Repo.Retarget(s.Writer, s.Pulls["B"], "main"))
	s.Must(s.Repo.Enqueue(s.Writer, s.Pulls["B"]))
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	require.Empty(t, s.Forge.Pushes())
	s.Says(s.ChainComment("B"), "in the merge queue")

	s.Must(s.Repo.Dequeue(s.Writer, s.Pulls["B"]))
	s.Settle()
	s.Shows("B", "main", "b1", "b2")
}

func TestRestackReopensAChildThatWasClosedWithItsBase(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Grow("D", "A")
		s.Must(s.Repo.Close(s.Writer, s.Pulls["D"]))
		s.Settle()
		closedByHand := s.Repo.Head("D")

		s.Forge.Hooks.Hold()
		s.Merge("A", standin.Squash)
		s.Must(s.Repo.DeleteBranch(s.Writer, "A"))
		require.Equal(s.T, s.Is(standin.GitHub), s.Pull("B").State == forge.Closed)
		s.Forge.Hooks.Release(standin.AsIs)
		s.Settle()

		s.Shows("B", "main", "b1", "b2")
		s.Shows("C", "B", "c1", "c2")
		require.Empty(s.T, s.Repo.Head("A"))
		require.Equal(s.T, forge.Closed, s.Pull("D").State)
		require.Equal(s.T, closedByHand, s.Repo.Head("D"))
	})
}

func TestAChildThatIsGivenUpBeforeItIsReopenedStaysClosed(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Settle()
	s.Forge.Hooks.Hold()
	s.Merge("A", standin.Squash)
	s.Must(s.Repo.DeleteBranch(s.Writer, "A"))
	s.Forge.Inject(standin.Fault{Method: "PATCH", Path: `/pulls/\d+$`, Status: 503, Before: func() { _ = s.Repo.DeleteBranch(s.Writer, "B") }})
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()

	require.Equal(t, forge.Closed, s.Pull("B").State)
	require.Equal(t, []string{"", ""}, s.Heads("A", "B"))
	require.NotContains(t, strings.Join(s.BotComments("B", "chain"), ""), "refused")
}

func TestBaseDeletedInTheMiddleOfARestack(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Forge.Inject(standin.Fault{Method: "PATCH", Path: `/pulls/\d+$`, Before: func() { _ = s.Repo.DeleteBranch(s.Writer, "A") }})
	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
	require.Empty(t, s.Repo.Head("A"))
}

func TestRestackAfterTheForgeHasRetargeted(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Repo.SetRules(standin.Rules{AutoDelete: true})
		s.Chain()
		s.Forge.Hooks.Hold()
		s.Merge("A", standin.Squash)
		require.Equal(s.T, "main", s.Pull("B").Base)
		s.Forge.Hooks.Release(standin.Reversed)
		s.Settle()
		s.Shows("B", "main", "b1", "b2")
		s.Shows("C", "B", "c1", "c2")
	})
}

func TestTheMergeIsTheFirstThatTheBotHears(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Repo.SetRules(standin.Rules{AutoDelete: true})
		s.Forge.Hooks.Hold()
		s.Chain()
		s.Forge.Hooks.Release(standin.Dropped)
		s.Squash("A")
		s.Shows("B", "main", "b1", "b2")
		s.Shows("C", "B", "c1", "c2")
	})
}

func TestRestackAfterTheMiddleIsMergedFirst(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Squash("B")
	s.Shows("C", "A", "c1", "c2")
	s.Squash("A")
	s.Shows("C", "main", "c1", "c2")
}

func TestRestackAfterAMergeIntoADeadBranch(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Forge.Hooks.Hold()
		s.Merge("A", standin.Squash)
		s.Merge("B", standin.Squash)
		s.Forge.Hooks.Release(standin.AsIs)
		s.Settle()
		s.Says(s.ChainComment("B"), "This work never reached `main`")
		s.Shows("C", "main", "b1", "b2", "c1", "c2")
	})
}

func TestRestackKeepsTheShapeOfATree(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Grow("D", "A")
	s.Grow("E", "D")
	s.Grow("F", "D")
	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
	s.Shows("D", "main", "d1", "d2")
	s.Shows("E", "D", "e1", "e2")
	s.Shows("F", "D", "f1", "f2")
}

func TestMoreChildrenThanGitLabRetargets(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	s.Repo.SetRules(standin.Rules{AutoDelete: true})
	s.Grow("A", "main")
	for i := range 6 {
		s.Grow(fmt.Sprint("K", i), "A")
	}
	s.Settle()
	s.Squash("A")
	for i := range 6 {
		s.Shows(fmt.Sprint("K", i), "main", fmt.Sprintf("k%d1", i), fmt.Sprintf("k%d2", i))
	}
}

func TestRestackTakesNoTrunkForAParent(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Configure("chain:\n  trunks: [develop, 'release/*', staging]\n")
		s.Repo.Protect("stable")
		for i, trunk := range []string{"develop", "release/1.0", "staging", "stable"} {
			feature := fmt.Sprint("F", i)
			s.Branch(trunk, "main")
			s.Commit("on "+trunk, fmt.Sprint("trunk", i), "work\n")
			s.Open(trunk, "main")
			s.Grow(feature, trunk)
			before := s.Repo.Head(feature)
			s.Squash(trunk)
			require.Equal(s.T, trunk, s.Pull(feature).Base)
			require.Equal(s.T, before, s.Repo.Head(feature))
			require.Empty(s.T, s.Repo.Comments(s.Pulls[feature]))
		}
	})
}

func TestRestackDoesNotFollowAMovingTrunk(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	before := s.Heads("A", "B", "C")
	s.Forge.ClearLogs()
	for i := range 50 {
		_, err := s.Repo.Commit(s.Writer, standin.Commit{Branch: "main", Message: "other", Files: map[string]string{"other": fmt.Sprint(i)}})
		s.Must(err)
	}
	s.Settle()
	require.Equal(t, before, s.Heads("A", "B", "C"))
	require.Empty(t, writes(s))

	s.Says(s.Say("A", "/harness restack"), "up to date")
	require.Equal(t, before, s.Heads("A", "B", "C"))
}

func TestRestackLeavesTheChildOfAClosedParent(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		before := s.Heads("B", "C")
		s.Must(s.Repo.Close(s.Writer, s.Pulls["A"]))
		s.Settle()
		require.Equal(s.T, before, s.Heads("B", "C"))
		require.Equal(s.T, "A", s.Pull("B").Base)
		s.Says(s.ChainComment("B"), "1 was closed without merging")

		s.Must(s.Repo.Reopen(s.Writer, s.Pulls["A"]))
		s.Settle()
		require.NotContains(s.T, s.ChainComment("B"), "closed")
		require.Equal(s.T, forge.Success, s.Status("B"))
	})
}

func TestRestackAfterTwoMergesThatArriveInAnyOrder(t *testing.T) {
	for name, order := range map[string]standin.Order{"reversed": standin.Reversed, "twice": standin.Doubled} {
		t.Run("bottom first, "+name, func(t *testing.T) {
			story.OnEachForge(t, func(s *story.Story) {
				s.Repo.SetRules(standin.Rules{AutoDelete: true})
				s.Chain()
				s.Forge.Hooks.Hold()
				s.Merge("A", standin.Squash)
				s.Merge("B", standin.Squash)
				s.Forge.Hooks.Release(order)
				s.Settle()
				s.Shows("C", "main", "c1", "c2")
			})
		})
		t.Run("middle first, "+name, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.Chain()
			s.Forge.Hooks.Hold()
			s.Merge("B", standin.Squash)
			s.Merge("A", standin.Squash)
			s.Forge.Hooks.Release(order)
			s.Settle()
			s.Shows("C", "main", "c1", "c2")
			require.NotContains(t, s.ChainComment("B"), "never reached")
		})
	}
}

// writes lists the API requests that change something.
func writes(s *story.Story) (writes []standin.Request) {
	for _, request := range s.Forge.Requests() {
		if request.Method != http.MethodGet {
			writes = append(writes, request)
		}
	}
	return writes
}
