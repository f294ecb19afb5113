package restacking

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about which commits are the parent's, and which the child's.

func TestCase04DeletedFileStaysDeleted(t *testing.T) {
	story.UnderEachStrategy(t, func(s *story.Story, rebases bool) {
		s.Grow("A", "main")
		s.Branch("B", "A")
		s.Commit("remove a1", "a1", "")
		s.Open("B", "A")
		s.Grow("C", "B")
		s.Squash("A")
		require.Equal(s.T, "D\ta1", s.OnForge("diff", "--name-status", "main...B"))
		require.NotContains(s.T, s.Files("C"), "a1")
		if !rebases {
			s.Shows("B", "main", "a1", "a2", "remove a1", "Merge main into B")
		}
	})
}

func TestCase05AmendedChangeDoesNotComeBack(t *testing.T) {
	for _, method := range []standin.Method{standin.Squash, standin.Rebase, standin.MergeCommit, standin.FastForward} {
		t.Run(string(method), func(t *testing.T) {
			story.UnderEachStrategy(t, func(s *story.Story, rebases bool) {
				s.AmendedParent()
				s.Merge("A", method)
				s.Settle()
				require.Equal(s.T, "b1\nb2\nc1\nc2", s.OnForge("diff", "--name-only", "main", "C"))
				require.Equal(s.T, "b1\nb2", s.OnForge("diff", "--name-only", "main...B"))
				if rebases {
					s.Shows("B", "main", "b1", "b2")
				}
			})
		})
	}
}

func TestCase06RebasedByHandAlready(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Forge.Hooks.Hold()
		s.Merge("A", standin.Squash)
		s.Git("fetch", "--quiet")
		s.Git("rebase", "--quiet", "--onto", "origin/main", "A", "B")
		s.Push("B")
		byHand := s.Repo.Head("B")
		s.Forge.Hooks.Release(standin.AsIs)
		s.Settle()
		require.Equal(s.T, byHand, s.Repo.Head("B"))
		s.Shows("B", "main", "b1", "b2")
		s.Shows("C", "B", "c1", "c2")
	})
}

func TestCase17NothingWouldBeLeft(t *testing.T) {
	story.UnderEachStrategy(t, func(s *story.Story, _ bool) {
		s.Chain()
		before := s.Heads("B", "C")
		s.OnMain("the same as B", "b1", "b1\n", "b2", "b2\n")
		s.Squash("A")
		require.Equal(s.T, before, s.Heads("B", "C"))
		require.Equal(s.T, forge.Open, s.Pull("B").State)
		s.Says(s.ChainComment("B"), "Nothing would be left")
	})
}

// movedCommit is a chain in which a2 was taken out of A, and is still in B.
func movedCommit(s *story.Story) {
	s.Chain()
	s.On("A")
	s.Git("reset", "--quiet", "--hard", "HEAD~")
	s.Push("A")
	before := s.Heads("B", "C")
	s.Squash("A")
	require.Equal(s.T, before, s.Heads("B", "C"))
	require.Equal(s.T, "main", s.Pull("B").Base)
	require.Equal(s.T, forge.Failure, s.Status("B"))
	s.Says(s.ChainComment("B"), "in doubt", "`a2`", "--keep", "--drop")
	s.Say("B", "/harness restack")
	require.Equal(s.T, before, s.Heads("B", "C"))
}

func TestCase31CommitRemovedFromTheParentIsKeptOnRequest(t *testing.T) {
	story.UnderEachStrategy(t, func(s *story.Story, rebases bool) {
		movedCommit(s)
		s.Say("B", "/harness restack --keep")
		require.Equal(s.T, "a2\nb1\nb2", s.OnForge("diff", "--name-only", "main...B"))
		require.Equal(s.T, "c1\nc2", s.OnForge("diff", "--name-only", "B", "C"))
		if rebases {
			s.Shows("B", "main", "a2", "b1", "b2")
		}
		s.Says(s.Say("B", "/harness restack"), "Restack done") // it is not asked again
		s.Squash("B")
		require.Equal(s.T, "c1\nc2", s.OnForge("diff", "--name-only", "main...C"))
	})
}

func TestCase31CommitRemovedFromTheParentIsDroppedOnRequest(t *testing.T) {
	story.UnderEachStrategy(t, func(s *story.Story, _ bool) {
		movedCommit(s)
		s.Say("B", "/harness restack --drop")
		require.Equal(s.T, "b1\nb2\nc1\nc2", s.OnForge("diff", "--name-only", "main", "C"))
		s.Says(s.ChainComment("B"), "Dropped, as asked", "`a2`")
	})
}

func TestARemovedCommitThatUndoesAnotherIsInDoubt(t *testing.T) {
	s := story.OnGitHub(t)
	s.Branch("A", "main")
	s.Commit("add a flag", "flag", "on\n")
	s.Commit("remove the flag", "flag", "")
	s.Open("A", "main")
	s.Grow("B", "A")
	s.Settle()
	s.On("A")
	s.Git("reset", "--quiet", "--hard", "HEAD~")
	s.Push("A")
	s.Squash("A")
	s.Says(s.ChainComment("B"), "in doubt", "`remove the flag`")
}

func TestCase32FixSquashedIntoTheParentsCommit(t *testing.T) {
	for name, fixed := range map[string]string{"words": "a2, fixed\n", "indentation": "  a2\n"} {
		t.Run(name, func(t *testing.T) {
			story.OnEachForge(t, func(s *story.Story) {
				s.Chain()
				s.Git("switch", "--quiet", "--detach", "A")
				s.Amend("a2", fixed)
				s.Git("rebase", "--quiet", "--onto", "HEAD", "A", "B")
				s.Push("B")
				before := s.Repo.Head("B")
				s.Squash("A")
				require.Equal(s.T, before, s.Repo.Head("B"))
				s.Says(s.ChainComment("B"), "in doubt", "`a2`")

				s.Say("B", "/harness restack --keep")
				s.Shows("B", "main", "a2", "b1", "b2")
				s.Shows("C", "B", "c1", "c2")
				require.Equal(s.T, fixed, s.File("C", "a2")+"\n")
			})
		})
	}
}

func TestCase33CommitPushedToTheParentAfterItsMerge(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Grow("A", "main")
		s.Grow("B", "A")
		s.Settle()
		s.Forge.Hooks.Hold()
		s.Merge("A", standin.Squash)
		s.On("A")
		s.Commit("late", "late", "work\n")
		s.Git("rebase", "--quiet", "A", "B")
		s.Push("A", "B")
		s.Forge.Hooks.Release(standin.AsIs)
		s.Settle()
		s.Shows("B", "main", "late", "b1", "b2")
	})
}

func TestCase34ReorderedChain(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Grow("A", "main")
		s.Grow("B", "A")
		s.Settle()
		s.Must(s.Repo.Retarget(s.Writer, s.Pulls["B"], "main"))
		s.Settle() // for a moment, B shows A's commits as its own
		s.Git("rebase", "--quiet", "--onto", "main", "A", "B")
		s.Git("rebase", "--quiet", "B", "A")
		s.Push("A", "B")
		s.Must(s.Repo.Retarget(s.Writer, s.Pulls["A"], "B"))
		s.Settle()
		s.Squash("B")
		s.Shows("A", "main", "a1", "a2")
	})
}

func TestCase36MirrorIsLostBeforeTheMerge(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.AmendedParent()
		s.Must(os.RemoveAll(filepath.Join(s.Settings.DataDir, "mirrors")))
		s.Repo.SetRules(standin.Rules{AutoDelete: true})
		s.Squash("A")
		s.Shows("B", "main", "b1", "b2")
		require.NotContains(s.T, s.Files("C"), "regret")
	})
}

func TestParentSquashedItsOwnCommits(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.On("A")
	s.Git("reset", "--quiet", "--soft", "main")
	s.AuthorDate = "1700000500 +0000"
	s.Commit("all of A")
	s.Push("A")
	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
}

func TestParentRewordedAndChangedACommit(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.On("A")
	s.Write("a2", "better\n")
	s.Git("commit", "--quiet", "--amend", "--message", "a better subject")
	s.Push("A")
	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
	require.Equal(t, "better", s.File("C", "a2"))
}

func TestChildMakesAChangeAgainThatItsParentTookBack(t *testing.T) {
	s := story.OnGitHub(t)
	s.Branch("A", "main")
	s.Commit("add a flag", "flag", "on\n")
	s.Commit("not yet", "flag", "", "a", "a\n")
	s.Open("A", "main")
	s.Branch("B", "A")
	s.Commit("now add the flag", "flag", "on\n")
	s.Open("B", "A")
	s.On("A")
	s.Commit("more", "more", "more\n")
	s.Push("A")
	s.Squash("A")
	s.Shows("B", "main", "now add the flag")
}

func TestAnAnswerCoversOnlyTheCommitsThatWereShown(t *testing.T) {
	s := story.OnGitHub(t)
	movedCommit(s)
	s.Forge.Hooks.Hold()
	s.Comment("B", "/harness restack --drop")
	fixInCopy(s, "fix", "made after the question\n")
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	require.Contains(t, s.Files("B"), "fix")
	s.Says(s.ChainComment("B"), "in doubt")
}
