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

func pushToA(s *story.Story) {
	s.On("A")
	s.Commit("a3", "a3", "a3\n")
	s.Push("A")
	s.Settle()
}

func TestPushToAParentOnlyMarksChildrenAsBehind(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		before := s.Heads("B", "C")
		pushToA(s)
		require.Equal(s.T, forge.Pending, s.Status("B"))
		s.Says(s.ChainComment("B"), "behind its parent", "/harness restack")

		s.Says(s.Say("B", "/harness restack --dry-run"), "nothing was changed", "`B`: move onto `A` with 2 new commits", "`C`: move onto `B`")
		s.Must(s.Repo.SetDraft(s.Writer, s.Pulls["C"], true)) // another pass finds nothing owed
		s.Settle()
		require.Equal(s.T, before, s.Heads("B", "C"))

		s.Says(s.Say("C", "/harness restack"), "Restack done")
		s.Shows("B", "A", "b1", "b2")
		require.Contains(s.T, s.Files("C"), "a3")
		require.Equal(s.T, forge.Success, s.Status("B"))
	})
}

func TestOnParentPush(t *testing.T) {
	s := story.OnGitHub(t)
	s.Configure("chain:\n  onParentPush: true\n")
	s.Chain()
	pushToA(s)
	s.Shows("C", "B", "c1", "c2")
	require.Contains(t, s.Files("C"), "a3")
}

func TestUndoPausesTheChain(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	before := s.Heads("B", "C")
	s.Says(s.Say("B", "/harness undo"), "nothing to undo")
	s.Squash("A")

	s.Says(s.Say("C", "/harness undo"), "is undone", "paused")
	require.Equal(t, before, s.Heads("B", "C"))
	s.Says(s.Say("C", "/harness undo"), "undone already")
	s.On("B")
	s.Commit("b3", "b3", "b3\n")
	s.Push("B")
	s.Settle()
	s.Shows("B", "main", "a1", "a2", "b1", "b2", "b3")

	s.Say("B", "/harness restack")
	s.Shows("B", "main", "b1", "b2", "b3")
	s.Shows("C", "B", "c1", "c2")
}

func TestARefusedPushKeepsWhatAnUndoNeeds(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Settle()
	before := s.Repo.Head("B")
	s.Squash("A")
	restacked := s.Repo.Head("B")
	s.Repo.SetRules(standin.Rules{NoForcePush: []string{"B"}})
	s.Say("B", "/harness undo")
	require.Equal(t, restacked, s.Repo.Head("B"))
	s.Repo.SetRules(standin.Rules{})

	s.Stop()
	s.Must(os.RemoveAll(filepath.Join(s.Settings.DataDir, "mirrors")))
	s.OnForge("-c", "gc.reflogExpireUnreachable=now", "gc", "--quiet", "--prune=now")
	s.Start()
	s.Says(s.Say("B", "/harness undo"), "is undone")
	require.Equal(t, before, s.Repo.Head("B"))
	pinned := s.Git("--git-dir", theMirror(s), "for-each-ref", "--format=%(objectname)", "refs/harness/undo")
	require.Equal(t, restacked, pinned, "only the head from before the last move stays")
}

func TestRestackIsNotUndoneAfterANewerPush(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.Squash("A")
	s.CatchUp("B")
	s.Commit("newer", "newer", "work\n")
	s.Push("B")
	before := s.Heads("B", "C")
	s.Says(s.Say("B", "/harness undo"), "Nothing was undone", before[0][:10]+" `newer`")
	s.Says(s.Say("C", "/harness undo"), "Nothing was undone")
	require.Equal(t, before, s.Heads("B", "C"))
}

func TestTheCommentsPullCommandKeepsUnpushedWork(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	s.On("B")
	s.Commit("unpushed", "unpushed", "work\n")
	s.Squash("A")
	out, err := s.Paste(s.ChainComment("B"), 0)
	require.NoError(t, err, out)
	require.Equal(t, "unpushed\nb2\nb1", s.Git("log", "--format=%s", "origin/main..B"))
}

func TestAPullRequestOnItsOwnIsInNoChain(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.OnMain("other", "other", "work\n")
	s.Says(s.Say("A", "/harness restack"), "in no chain")
	s.Says(s.Say("A", "/harness restack --keep --drop"), "not both")
	require.Empty(t, s.BotComments("A", "chain"))
	require.Empty(t, s.Forge.Pushes())
}
