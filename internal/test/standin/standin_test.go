package standin_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func newScene(t *testing.T, kind forge.Kind) *forgetest.Scene {
	t.Helper()
	return forgetest.NewScene(t, standin.Options{Kind: kind})
}

func clone(t *testing.T, s *forgetest.Scene) *forgetest.Checkout {
	t.Helper()
	return forgetest.Clone(t, s.Repo.CloneURL(), forge.Credentials{Username: s.Writer.Login, Password: s.Writer.Token})
}

func TestEachMergeMethodLeavesItsOwnHistory(t *testing.T) {
	for method, want := range map[standin.Method]struct {
		subjects  []string
		keepsHead bool
	}{
		standin.MergeCommit:    {[]string{"Merge pull request #1 from a", "Add a.txt", "Add second.txt"}, true},
		standin.Squash:         {[]string{"Add a.txt (#1)"}, false},
		standin.SquashAndMerge: {[]string{"Merge pull request #1 from a", "Add a.txt (#1)"}, false},
		standin.Rebase:         {[]string{"Add a.txt", "Add second.txt"}, false},
	} {
		t.Run(string(method), func(t *testing.T) {
			s := newScene(t, standin.GitHub)
			a := s.Open("a", "main")
			head := s.Commit("a", "", "second.txt")
			trunk := s.Commit("main", "", "trunk.txt")
			require.Error(t, s.Repo.Merge(s.Writer, a, standin.FastForward))
			require.NoError(t, s.Repo.Merge(s.Writer, a, method))

			checkout := clone(t, s)
			assert.Equal(t, checkout.Git("rev-parse", "HEAD"), s.Repo.Pull(a).Landed)
			assert.ElementsMatch(t, want.subjects, strings.Split(checkout.Git("log", "--format=%s", trunk+"..HEAD"), "\n"))
			assert.Equal(t, "README.md\na.txt\nsecond.txt\ntrunk.txt", checkout.Git("ls-files"))
			_, err := checkout.Try("merge-base", "--is-ancestor", head, "HEAD")
			assert.Equal(t, want.keepsHead, err == nil)
		})
	}
}

func TestAConflictIsNotMerged(t *testing.T) {
	s := newScene(t, standin.GitHub)
	a := s.Open("a", "main")
	trunk := s.Commit("main", "", "a.txt")
	for _, method := range []standin.Method{standin.MergeCommit, standin.Squash, standin.Rebase} {
		require.ErrorContains(t, s.Repo.Merge(s.Writer, a, method), "cannot be merged")
	}
	assert.Equal(t, trunk, s.Repo.Head("main"))
	assert.Equal(t, forge.Open, s.Repo.Pull(a).State)
}

func TestWhenTheParentsBranchDisappears(t *testing.T) {
	const children = 5
	for _, c := range []struct {
		kind               forge.Kind
		how                string
		retargeted, closed int
	}{
		{standin.GitHub, "automatically", children, 0},
		{standin.GitHub, "by the button", children, 0},
		{standin.GitHub, "by the API", 0, children},
		{standin.GitHub, "by git", 0, children},
		{standin.GitLab, "automatically", 4, 0},
		{standin.GitLab, "by the button", 0, 0},
		{standin.GitLab, "by the API", 0, 0},
		{standin.GitLab, "by git", 0, 0},
	} {
		t.Run(fmt.Sprint(c.kind, " ", c.how), func(t *testing.T) {
			s := newScene(t, c.kind)
			a := s.Open("a", "main")
			for i := range children {
				s.Open(fmt.Sprint("child", i), "a")
			}
			s.Repo.SetRules(standin.Rules{AutoDelete: c.how == "automatically"})
			require.NoError(t, s.Repo.Merge(s.Writer, a, standin.Squash))
			switch c.how {
			case "by the button":
				require.NoError(t, s.Repo.PressDelete(s.Writer, a))
			case "by the API":
				require.NoError(t, s.Repo.DeleteBranch(s.Writer, "a"))
			case "by git":
				clone(t, s).Git("push", "origin", "--delete", "a")
			}

			bases, states := map[string]int{}, map[forge.PullState]int{}
			for i := range children {
				child := s.Repo.Pull(a + 1 + i)
				bases[child.Base]++
				states[child.State]++
			}
			assert.Empty(t, s.Repo.Head("a"))
			assert.Equal(t, c.retargeted, bases["main"])
			assert.Equal(t, c.closed, states[forge.Closed])
			parent, err := s.Client.Pull(t.Context(), a)
			require.NoError(t, err)
			assert.Contains(t, clone(t, s).Git("ls-remote", "origin", parent.HeadRef), parent.Head)
		})
	}
}

func TestGitHubReopensOnlyWithTheBaseAndTheOldHead(t *testing.T) {
	s := newScene(t, standin.GitHub)
	s.Open("a", "main")
	b := s.Open("b", "a")
	headOfA, headOfB := s.Repo.Head("a"), s.Repo.Head("b")
	checkout := clone(t, s)
	require.NoError(t, s.Repo.DeleteBranch(s.Writer, "a"))

	err := s.Client.Retarget(t.Context(), b, "main")
	require.ErrorIs(t, err, forge.ErrRejected)
	require.ErrorContains(t, err, "base branch of a closed pull request")
	require.ErrorContains(t, s.Client.Reopen(t.Context(), b), "The a branch has been deleted")

	checkout.Git("push", "origin", headOfA+":refs/heads/a")
	s.Commit("b", "main", "rewritten.txt")
	require.ErrorContains(t, s.Client.Reopen(t.Context(), b), "force-pushed or recreated")

	checkout.Git("push", "--force", "origin", headOfB+":refs/heads/b")
	require.NoError(t, s.Client.Reopen(t.Context(), b))
	assert.Equal(t, forge.Open, s.Repo.Pull(b).State)
}

func TestAPushCanEndAPullRequest(t *testing.T) {
	s := newScene(t, standin.GitHub)
	s.Open("a", "main")
	b, c := s.Open("b", "a"), s.Open("c", "main")
	checkout := clone(t, s)

	checkout.Git("push", "origin", "origin/b:refs/heads/a")
	assert.Equal(t, forge.Merged, s.Repo.Pull(b).State, "its base now holds its head")

	checkout.Git("push", "--force", s.Repo.Path, "origin/main:refs/heads/c")
	assert.Equal(t, forge.Open, s.Repo.Pull(c).State, "a push to the path is not yet noticed")
	require.NoError(t, s.Repo.Notice(s.Writer))
	assert.Equal(t, forge.Closed, s.Repo.Pull(c).State, "it has no commit left")
}

func TestGitHubRestacksANativeStackItself(t *testing.T) {
	s := newScene(t, standin.GitHub)
	a, b, c := s.Open("a", "main"), s.Open("b", "a"), s.Open("c", "b")
	require.NoError(t, s.Repo.Stack(s.Writer, a, b, c))
	pull, err := s.Client.Pull(t.Context(), b)
	require.NoError(t, err)
	assert.True(t, pull.NativeStack)
	require.ErrorIs(t, s.Client.Retarget(t.Context(), b, "main"), forge.ErrRejected)

	require.NoError(t, s.Repo.Merge(s.Writer, a, standin.Squash))
	assert.Equal(t, "main", s.Repo.Pull(b).Base)
	assert.Equal(t, "Add c.txt\nAdd b.txt", clone(t, s).Git("log", "--format=%s", "origin/main..origin/c"))
}

func TestAForksPullRequestFollowsTheFork(t *testing.T) {
	s := newScene(t, standin.GitHub)
	s.Open("a", "main")
	fork, err := s.Repo.Fork(s.Reader)
	require.NoError(t, err)
	number, err := s.Repo.Open(s.Reader, standin.NewPull{Branch: "a", Fork: fork})
	require.NoError(t, err)
	head, err := fork.Commit(s.Reader, standin.Commit{Branch: "a", Message: "Fix a", Files: map[string]string{"a.txt": "fixed"}})
	require.NoError(t, err)

	pull, err := s.Client.Pull(t.Context(), number)
	require.NoError(t, err)
	assert.True(t, pull.Fork)
	assert.Equal(t, head, pull.Head)
	checkout := clone(t, s)
	checkout.Git("fetch", "origin", pull.HeadRef)
	assert.Equal(t, head, checkout.Git("rev-parse", "FETCH_HEAD"))
	_, err = checkout.Try("push", "--force", "origin", "HEAD:"+pull.HeadRef)
	require.Error(t, err, "the ref is read-only")

	own, err := s.Client.PullsFrom(t.Context(), "a")
	require.NoError(t, err)
	assert.Len(t, own, 1)
}

func TestAPersonCanRaceAPush(t *testing.T) {
	s := newScene(t, standin.GitHub)
	s.Open("a", "main")
	s.Open("b", "a")
	headOfA := s.Repo.Head("a")
	checkout := clone(t, s)
	checkout.Commit("new.txt", "new")
	s.BeforePush(func() { s.Commit("b", "", "race.txt") })

	_, err := checkout.Try("push", "--atomic", "--force-with-lease", "origin", "HEAD:a", "HEAD:b")
	require.Error(t, err)
	assert.Equal(t, headOfA, s.Repo.Head("a"))
	require.Len(t, s.Pushes(), 1)
	push := s.Pushes()[0]
	assert.True(t, push.Atomic)
	assert.Len(t, push.Asked, 2)
	assert.Empty(t, push.Moved)
}

func TestGitNeedsAWritersTokenToPush(t *testing.T) {
	s := newScene(t, standin.GitHub)
	checkout := clone(t, s)
	// Past this size git sends its pack in chunks, after a probe.
	var noise strings.Builder
	for noise.Len() < 2<<20 {
		noise.WriteString(rand.Text())
	}
	head := checkout.Commit("large.bin", noise.String())
	for _, token := range []string{"wrong", s.Reader.Token, s.Writer.Token} {
		checkout.Credentials.Password = token
		_, err := checkout.Try("push", "origin", "main")
		assert.Equal(t, token == s.Writer.Token, err == nil)
		assert.Equal(t, token == s.Writer.Token, s.Repo.Head("main") == head)
	}
}

func TestHeldDeliveriesAreReleasedInTheChosenOrder(t *testing.T) {
	for name, c := range map[string]struct {
		order standin.Order
		want  string
	}{
		"as is":    {standin.AsIs, "abcd"},
		"reversed": {standin.Reversed, "dcba"},
		"doubled":  {standin.Doubled, "abcdabcd"},
		"shuffled": {standin.Shuffled(1), "bcad"},
		"dropped":  {standin.Dropped, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, standin.GitHub)
			inbox := forgetest.Listen(t, s.Adapter, s.WebhookSecret)
			s.Hooks.SendTo(inbox.URL)
			s.Hooks.Hold()
			for _, branch := range []string{"a", "b", "c", "d"} {
				s.Commit(branch, "main", "file")
			}
			require.NoError(t, s.Hooks.Wait(t.Context()))
			require.Empty(t, inbox.Events())

			s.Hooks.Release(c.order)
			require.NoError(t, s.Hooks.Wait(t.Context()))
			var got strings.Builder
			for _, event := range inbox.Events() {
				got.WriteString(event.Push.Branch)
			}
			assert.Equal(t, c.want, got.String())
		})
	}
}
