package restacking

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about when the bot stops, what it says, and how it goes on.

// conflict is a chain whose B cannot move after A's merge.
func conflict(s *story.Story) {
	s.Chain()
	before := s.Heads("B", "C")
	s.OnMain("other", "b2", "main's words\n")
	s.Squash("A")
	require.Equal(s.T, before, s.Heads("B", "C"))
	require.Equal(s.T, "main", s.Pull("B").Base)
	require.Equal(s.T, forge.Failure, s.Status("B"))
	require.Equal(s.T, forge.Pending, s.Status("C"))
	s.Says(s.ChainComment("B"), "conflicts with `main`", "- `b2`")
	s.Says(s.ChainComment("C"), "waiting for its parent")
}

// resolveAsAdvised pastes the commands of a branch's chain comment, and resolves the one file at which the rebase or merge stops.
func resolveAsAdvised(s *story.Story, in *story.Checkout, branch, file, operation string) {
	s.T.Helper()
	comment := s.ChainComment(branch)
	out, err := in.Paste(comment, 0)
	require.Error(s.T, err)
	s.Says(out, "CONFLICT")
	in.Write(file, "resolved\n")
	in.Git(operation, "--continue")
	out, err = in.Paste(comment, 1)
	require.NoError(s.T, err, out)
}

func TestRestackStopsAtAConflictThatThePastedCommandsMend(t *testing.T) {
	story.UnderEachStrategy(t, func(s *story.Story, rebases bool) {
		conflict(s)
		resolveAsAdvised(s, s.Clone(s.Repo), "B", "b2", map[bool]string{true: "rebase", false: "merge"}[rebases])
		byHand := s.Repo.Head("B")
		s.Settle()

		require.Equal(s.T, byHand, s.Repo.Head("B"))
		require.Equal(s.T, "b1\nb2", s.OnForge("diff", "--name-only", "main...B"))
		require.Equal(s.T, "c1\nc2", s.OnForge("diff", "--name-only", "B", "C"))
		require.Equal(s.T, "resolved", s.File("C", "b2"))
		require.Equal(s.T, []forge.StatusState{forge.Success, forge.Success}, []forge.StatusState{s.Status("B"), s.Status("C")})
		require.NotContains(s.T, s.ChainComment("B"), "conflict")
	})
}

func TestConflictHigherUpStopsOnlyThoseAbove(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Grow("D", "C")
	before := s.Heads("C", "D")
	s.OnMain("other", "c1", "main's words\n")
	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
	require.Equal(t, before, s.Heads("C", "D"))

	s.On("C")
	resolveAsAdvised(s, s.Checkout, "C", "c1", "rebase")
	s.Settle()
	s.Shows("C", "B", "c1", "c2")
	s.Shows("D", "C", "d1", "d2")
}

func TestRestackIsGivenUpWhenTheBaseChangesDuringAConflict(t *testing.T) {
	s := story.OnGitHub(t)
	s.Branch("elsewhere", "main")
	s.Push("elsewhere")
	conflict(s)
	before := s.Heads("B", "C")
	s.Must(s.Repo.Retarget(s.Writer, s.Pulls["B"], "elsewhere"))
	s.Settle()
	s.OnMain("the conflict goes away", "b2", "")
	s.On("C")
	s.Commit("c3", "c3", "c3\n")
	s.Push("C")
	s.Settle()
	require.Equal(t, before[0], s.Repo.Head("B"))
	require.Equal(t, "elsewhere", s.Pull("B").Base)
	require.NotContains(t, s.ChainComment("B"), "conflict")
	require.Equal(t, forge.Success, s.Status("B"))
	require.Empty(t, s.Forge.Pushes())
}

func TestRestackLeavesAForkToItsAuthor(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		outsider := s.Forge.AddUser("outsider", standin.Outsider)
		fork, err := s.Repo.Fork(outsider)
		s.Must(err)
		theirs := s.Clone(fork)
		theirs.Branch("child", "origin/A")
		theirs.Commit("in the fork", "forked", "work\n")
		theirs.Branch("A", "origin/main")
		theirs.Commit("not that A", "namesake", "work\n")
		theirs.Push("A", "child")
		s.Pulls["namesake"], err = s.Repo.Open(outsider, standin.NewPull{Branch: "A", Fork: fork})
		s.Must(err)
		s.Pulls["child"], err = s.Repo.Open(outsider, standin.NewPull{Branch: "child", Base: "A", Fork: fork})
		s.Must(err)

		s.Squash("namesake")
		s.Shows("B", "A", "b1", "b2")

		before := fork.Head("child")
		s.Squash("A")
		s.Shows("B", "main", "b1", "b2")
		require.Equal(s.T, "main", s.Pull("child").Base)
		require.Equal(s.T, before, fork.Head("child"))
		require.Empty(s.T, s.Repo.Head("child"))

		theirs.Git("remote", "add", "upstream", s.Repo.Path)
		comment := s.ChainComment("child")
		for block := range 2 {
			out, err := theirs.Paste(comment, block)
			require.NoError(s.T, err, out)
		}
		s.Settle()
		require.Equal(s.T, "in the fork", theirs.Git("log", "--format=%s", "upstream/main..child"))
		s.Says(s.ChainComment("child"), "`child` · up to date")
	})
}

func TestRestackLeavesANativeStackToGitHub(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Must(s.Repo.Stack(s.Writer, s.Pulls["A"], s.Pulls["B"]))
	s.Settle()
	s.Forge.ClearLogs()
	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
	require.Len(t, s.Forge.Pushes(), 1)
	require.Len(t, s.Forge.Pushes()[0].Asked, 1)
	require.Equal(t, "C", s.Forge.Pushes()[0].Asked[0].Branch)
}

func TestRestackNamesTheRuleThatRefusedItsPush(t *testing.T) {
	refused := func(s *story.Story, remedy string) {
		before := s.Heads("B", "C")
		s.Squash("A")
		require.Equal(s.T, before, s.Heads("B", "C"))
		require.Equal(s.T, forge.Failure, s.Status("B"))
		s.Says(s.ChainComment("B"), "refused", remedy)

		s.Forge.ClearLogs()
		s.Must(s.Repo.SetDraft(s.Writer, s.Pulls["C"], true))
		s.Settle()
		require.Empty(s.T, s.Forge.Pushes(), "it is not tried again unasked")
	}
	t.Run("protection", func(t *testing.T) {
		story.OnEachForge(t, func(s *story.Story) {
			s.Chain()
			s.Repo.SetRules(standin.Rules{NoForcePush: []string{"B"}})
			refused(s, "chain.strategy: merge")
			s.Repo.SetRules(standin.Rules{})
			s.Say("B", "/harness restack")
			s.Shows("B", "main", "b1", "b2")
			s.Shows("C", "B", "c1", "c2")
		})
	})
	t.Run("signatures", func(t *testing.T) {
		story.OnEachForge(t, func(s *story.Story) {
			s.Chain()
			s.Repo.SetRules(standin.Rules{Signed: []string{"*"}})
			refused(s, "HARNESS_SIGNING_KEY_FILE")
		})
	})
	t.Run("workflow permission", func(t *testing.T) {
		s := story.OnGitHub(t)
		granted := s.Forge.Permissions()
		delete(granted, "workflows")
		s.Forge.SetPermissions(granted)
		s.Chain()
		s.OnMain("add CI", ".github/workflows/ci.yml", "on: push\n")
		refused(s, "`workflows` permission")
	})
	t.Run("only the top branch", func(t *testing.T) {
		story.OnEachForge(t, func(s *story.Story) {
			s.Chain()
			s.Repo.SetRules(standin.Rules{NoForcePush: []string{"C"}})
			s.Squash("A")
			s.Shows("B", "main", "b1", "b2")
			s.Says(s.ChainComment("C"), "refused")
		})
	})
	t.Run("a branch listed as protected", func(t *testing.T) {
		story.OnEachForge(t, func(s *story.Story) {
			s.Chain()
			s.Repo.Protect("B")
			s.Squash("A")
			require.Empty(s.T, s.Forge.Pushes())
			s.Says(s.ChainComment("B"), "protected")
		})
	})
}

func TestRestackMeetsACapOnRefsWithSmallerPushes(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Grow("D", "C")
	s.Grow("E", "D")
	s.Grow("F", "E")
	s.Repo.SetRules(standin.Rules{MaxRefs: 2})
	s.Squash("A")
	require.Equal(t, "b1 b2 c1 c2 d1 d2 e1 e2 f1 f2", strings.Join(story.Lines(s.OnForge("log", "--reverse", "--format=%s", "main..F")), " "))
	s.Shows("F", "E", "f1", "f2")
}

func TestRestackRewritesNoBranchForAnOutsider(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Grow("A", "main")
		s.Branch("private", "A")
		s.Commit("someone's work", "private", "work\n")
		s.OpenAs(s.Forge.AddUser("reader", standin.Reader), "private", "A")
		s.Say("A", "/harness restack") // which vouches for A alone
		before := s.Repo.Head("private")
		s.Squash("A")
		require.Equal(s.T, before, s.Repo.Head("private"))
		s.Says(s.ChainComment("private"), "no write access")

		s.Say("private", "/harness restack")
		s.Shows("private", "main", "someone's work")
	})
}

func TestSkipLabel(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		before := s.Heads("B", "C")
		s.Must(s.Repo.Label(s.Writer, s.Pulls["B"], "harness:skip"))
		s.Squash("A")
		require.Equal(s.T, before, s.Heads("B", "C"))
		require.Equal(s.T, "A", s.Pull("B").Base)

		s.Must(s.Repo.Unlabel(s.Writer, s.Pulls["B"], "harness:skip"))
		s.Settle()
		s.Shows("B", "main", "b1", "b2")
		s.Shows("C", "B", "c1", "c2")
	})
}

func TestFaultySettingsStopTheRestackUntilMended(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Configure("chain:\n  stratgy: merge\n")
	s.Squash("A")
	require.Empty(t, s.Forge.Pushes())
	s.Says(s.ChainComment("B"), ".agent-harness.yml:3", "strategy")

	s.Configure("chain:\n  strategy: rebase\n")
	s.Settle()
	s.Shows("B", "main", "b1", "b2")
}
