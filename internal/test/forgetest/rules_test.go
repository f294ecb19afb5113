package forgetest_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// These tests need what the real Gitea lacks, or a fault at an exact moment.

func TestTheMergeQueue(t *testing.T) {
	onStandins(t, mergeQueue)
}

func mergeQueue(t *testing.T, s *forgetest.Scene) {
	ctx, head := t.Context(), s.Repo.Head("a")
	s.Repo.Guard("main", standin.Gate{Queue: true, Checks: []string{"test"}, UpToDate: true})
	s.Commit("main", "", "other.txt")
	_, err := s.Client.Merge(ctx, 1, head, forge.DefaultMethod)
	require.ErrorIs(t, err, forge.ErrNotReady)
	s.Repo.Report(s.Writer, standin.Result{Commit: head, Name: "test", State: forge.Success})
	for range 2 {
		assert.True(t, got(s.Client.Merge(ctx, 1, head, forge.DefaultMethod))(t))
		assert.Equal(t, []int{1}, s.Repo.Queue())
	}
	assert.True(t, got(s.Client.Readiness(ctx, 1))(t).Queued)
	for range 2 {
		require.NoError(t, s.Client.Dequeue(ctx, 1))
		assert.Empty(t, s.Repo.Queue())
	}
	assert.True(t, got(s.Client.Merge(ctx, 1, head, forge.DefaultMethod))(t))
	require.NoError(t, s.Repo.RunQueue(s.Writer))
	assert.False(t, got(s.Client.Merge(ctx, 1, head, forge.DefaultMethod))(t))
	assert.Equal(t, forge.Merged, s.Repo.Pull(1).State)
}

func TestAPushJustBeforeTheMergeIsNotMerged(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		for _, queue := range []bool{false, true} {
			s.Repo.Guard("main", standin.Gate{Queue: queue})
			write := standin.Fault{Method: http.MethodPut, Before: func() { s.Commit("a", "", "late.txt") }}
			if queue {
				write.Method = http.MethodPost
				if s.Kind() == standin.GitHub {
					write.Skip = 1 // a query is a POST too
				}
			}
			s.Inject(write)
			_, err := s.Client.Merge(t.Context(), 1, s.Repo.Head("a"), forge.DefaultMethod)
			require.ErrorIs(t, err, forge.ErrHeadMoved)
			assert.Equal(t, forge.Open, s.Repo.Pull(1).State)
			assert.Empty(t, s.Repo.Queue())
		}
	})
}

func TestAMergeWhoseReplyIsLostIsRecognised(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		s.Inject(standin.Fault{Method: http.MethodPut, LoseReply: true, Status: http.StatusBadGateway})
		_, err := s.Client.Merge(t.Context(), 1, s.Repo.Head("a"), forge.DefaultMethod)
		require.Error(t, err)
		require.NotErrorIs(t, err, forge.ErrRejected)
		trunk := s.Repo.Head("main")
		got(s.Client.Merge(t.Context(), 1, s.Repo.Head("a"), forge.DefaultMethod))(t)
		assert.Equal(t, []string{trunk, trunk}, []string{s.Repo.Head("main"), s.Repo.Pull(1).Landed})
	})
}

func TestEachObstacleIsNamed(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		obstacle := func() string { return got(s.Client.Readiness(t.Context(), 1))(t).Obstacle() }
		require.NoError(t, s.Repo.DelayMergeability(1, 1))
		assert.Contains(t, obstacle(), "still working out")

		s.Repo.Guard("main", standin.Gate{ResolvedThreads: true, UpToDate: true})
		thread := got(s.Repo.StartThread(s.Reader, 1, "a.txt", 1, "Why?"))(t)
		assert.Contains(t, obstacle(), "unresolved")
		require.NoError(t, s.Repo.Resolve(1, thread))
		assert.Empty(t, obstacle())

		s.Commit("main", "", "other.txt")
		assert.Equal(t, "it is behind main", obstacle())
		s.Commit("main", "", "a.txt")
		assert.Equal(t, "it conflicts with main", obstacle())
	})
}

func TestGitHubsNextMethodIsTriedWhenOneIsForbidden(t *testing.T) {
	t.Parallel()
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub})
	s.Open("a", "main")
	s.Inject(standin.Fault{Method: http.MethodPut, Status: http.StatusMethodNotAllowed, Body: `{"message": "This branch must not contain merge commits."}`})
	got(s.Client.Merge(t.Context(), 1, s.Repo.Head("a"), forge.DefaultMethod))(t)
	checkout := forgetest.Clone(t, s.Repo.CloneURL(), got(s.Client.Credentials(t.Context(), forge.ForRestack))(t))
	assert.Equal(t, "Add a.txt (#1)", checkout.Git("log", "-1", "--format=%s", "origin/main"))
}

func TestWhatGitHubKeepsFromTheBot(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub, App: true})
	s.Open("a", "main")
	granted := s.Permissions()
	delete(granted, "actions")
	delete(granted, "administration")
	s.SetPermissions(granted)

	s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head("a"), Name: "test", State: forge.Failure, Summary: "Red", Log: "hidden\n"})
	failed := got(s.Client.FailedChecks(ctx, 1, s.Repo.Head("a")))(t)
	require.Len(t, failed, 1)
	assert.Equal(t, []string{"Red", ""}, []string{failed[0].Summary, failed[0].Log})

	s.Repo.Protect("main")
	_, err := s.Client.CanMerge(ctx, s.Writer.User, "main")
	require.ErrorIs(t, err, forge.ErrRuleHidden)
	require.ErrorContains(t, err, "administration=read")
	s.Repo.Rename("writer/widgets")
	s.Client = s.Adapter.Client(s.Ref())
	assert.True(t, got(s.Client.CanMerge(ctx, s.Writer.User, "main"))(t), "only an organisation can restrict who may push")

	s.Repo.SetRules(standin.Rules{Protected: []string{"main"}, Gate: standin.Gate{Ruleset: true, Mergers: []*standin.User{s.Writer}}})
	_, err = s.Client.CanMerge(ctx, s.Writer.User, "main")
	require.ErrorIs(t, err, forge.ErrRuleHidden)
}

func TestWhatNoPermissionCanMendIsNamed(t *testing.T) {
	t.Parallel()
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub})
	s.Open("a", "main")
	s.Inject(standin.Fault{Status: http.StatusOK, Body: `{"errors": [{"extensions": {"code": "undefinedField"}, "message": "Field 'isInMergeQueue' doesn't exist"}]}`})
	_, err := s.Client.Readiness(t.Context(), 1)
	require.ErrorIs(t, err, forge.ErrRejected)
	assert.Regexp(t, "isInMergeQueue.*too old", err.Error())

	granted := s.Permissions()
	delete(granted, "checks")
	s.SetPermissions(granted)
	_, err = s.Client.Readiness(t.Context(), 1)
	require.ErrorIs(t, err, forge.ErrDenied)
	require.ErrorContains(t, err, "use a classic token")
}
