package forgetest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/githubschema"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func TestGitHubMergesOnlyTheLowestOfAStack(t *testing.T) {
	t.Parallel()
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub, App: true, Observe: githubschema.OpenAPI(t)})
	a, b := s.Open("a", "main"), s.Open("b", "a")
	require.NoError(t, s.Repo.Stack(s.Writer, a, b))
	s.Repo.HoldAsyncMerges()
	host, ok := s.Client.(forge.StackHost)
	require.True(t, ok)
	merge := func(number int, request string) (forge.StackMerge, error) {
		return host.MergeStacked(t.Context(), number, s.Repo.Pull(number).Head, forge.Squash, request)
	}

	_, err := merge(b, "")
	require.ErrorIs(t, err, forge.ErrNotReady)
	require.ErrorContains(t, err, "#1 is below it")
	_, err = host.MergeStacked(t.Context(), a, s.Repo.Head("main"), forge.Squash, "")
	require.ErrorIs(t, err, forge.ErrHeadMoved)

	first := got(merge(a, ""))(t)
	require.NotEmpty(t, first.Pending)
	require.Equal(t, first, got(merge(a, first.Pending))(t))
	_, err = merge(a, "")
	require.ErrorIs(t, err, forge.ErrNotReady, "as after a crash that lost the request's id")
	require.NoError(t, s.Repo.EndAsyncMerge(a, "A rule is not met."))
	_, err = merge(a, first.Pending)
	require.ErrorContains(t, err, "A rule is not met.")
	require.NotErrorIs(t, err, forge.ErrNotReady)

	second := got(merge(a, "11111111-0000-4000-8000-000000000000"))(t)
	require.NoError(t, s.Repo.EndAsyncMerge(a, ""), "a forgotten request is made again")
	require.Zero(t, got(merge(a, second.Pending))(t))
	require.Equal(t, forge.Open, s.Repo.Pull(b).State)

	s.Repo.SetRules(standin.Rules{Protected: []string{"main"}, Gate: standin.Gate{Queue: true}})
	third := got(host.MergeStacked(t.Context(), b, s.Repo.Pull(b).Head, forge.DefaultMethod, ""))(t)
	require.NoError(t, s.Repo.EndAsyncMerge(b, ""))
	require.Equal(t, forge.StackMerge{Queued: true}, got(host.MergeStacked(t.Context(), b, s.Repo.Pull(b).Head, forge.DefaultMethod, third.Pending))(t))
}
