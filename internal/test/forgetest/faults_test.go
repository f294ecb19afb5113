package forgetest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// onStandins runs a test on each stand-in, which has pull request 1.
func onStandins(t *testing.T, test func(*testing.T, *forgetest.Scene)) {
	t.Parallel()
	for _, kind := range []forge.Kind{standin.GitHub, standin.GitLab} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			s := forgetest.NewScene(t, standin.Options{Kind: kind})
			s.Open("a", "main")
			test(t, s)
		})
	}
}

func statuses(s *forgetest.Scene) (codes []int) {
	for _, request := range s.Requests() {
		codes = append(codes, request.Status)
	}
	return codes
}

func TestEachCallCostsOneRequest(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		ctx, c := t.Context(), s.Client
		s.Commit("other", "main", "file")
		got(c.Rules(ctx, "main", "a"))(t) // what only informs people is read once
		s.ClearLogs()
		for range 3 {
			got(c.Self(ctx))(t)
		}
		got(c.Info(ctx))(t)
		got(c.Rules(ctx, "main", "a"))(t)
		got(c.CanWrite(ctx, s.Writer.User))(t)
		got(c.Credentials(ctx, forge.ForRestack))(t) // costs none
		got(c.OpenPulls(ctx))(t)
		got(c.CommentsSince(ctx, time.Now()))(t)
		require.NoError(t, c.EditComment(ctx, onPull(1), got(c.CreateComment(ctx, onPull(1), "text"))(t), "more"))
		require.NoError(t, c.Retarget(ctx, 1, "other"))
		require.NoError(t, c.SetStatus(ctx, forge.Status{Commit: s.Repo.Head("a"), Name: "name", State: forge.Pending}))
		assert.Len(t, s.Requests(), 10)
	})
}

func TestAReplyIsReusedOnlyAfterTheForgeConfirmsIt(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		first := got(s.Client.OpenPulls(t.Context()))(t)
		assert.Equal(t, first, got(s.Client.OpenPulls(t.Context()))(t))
		head := s.Commit("a", "", "more.txt")
		assert.Equal(t, head, got(s.Client.OpenPulls(t.Context()))(t)[0].Head, "max-age has not passed")
		assert.Equal(t, []int{200, 304, 200}, statuses(s))
	})
}

func TestAListIsWholeOrAnError(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		for i := range 4 {
			s.Open(fmt.Sprint("b", i), "main")
		}
		s.SetPageSize(2)
		s.Inject(standin.Fault{Path: `[?&]page=3`, Status: http.StatusBadGateway, Body: `{"message":"Server Error"}`})
		pulls, err := s.Client.OpenPulls(t.Context())
		require.ErrorContains(t, err, "502 (Server Error)")
		assert.Empty(t, pulls)

		s.Inject(standin.Fault{Path: `[?&]page=2`, Before: func() { assert.NoError(t, s.Repo.Close(s.Writer, 1)) }})
		assert.Subset(t, numbers(got(s.Client.OpenPulls(t.Context()))(t)), []int{2, 3, 4, 5}, "3 slipped onto the first page")
	})
}

func TestAFreshPullRequestIsAskedForAgain(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		s.Inject(standin.Fault{Times: 2, Status: http.StatusNotFound, Body: `{"message":"Not Found"}`})
		assert.Equal(t, "a", got(s.Client.Pull(t.Context(), 1))(t).Branch)
	})
}

func TestAWriteWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		for i, status := range []int{0, http.StatusBadGateway} {
			got(s.Client.Info(t.Context()))(t) // leaves a connection to reuse
			s.Inject(standin.Fault{Method: http.MethodPost, LoseReply: true, Status: status})
			_, err := s.Client.CreateComment(t.Context(), onPull(1), "once")
			require.Error(t, err)
			assert.Len(t, s.Repo.Comments(1), i+1)
		}
	})
}

func TestWhatAProxySaysIsNeverTakenForTheForges(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		const page = "\n<!DOCTYPE html><html><body>Sign in</body></html>"
		for _, c := range []struct {
			fault standin.Fault
			want  string
		}{
			{standin.Fault{Status: 200, Body: page}, "HTML page"},
			{standin.Fault{Status: 403, Body: page}, "HTML page"},
			{standin.Fault{Status: 404, Body: page}, "HTML page"},
			{standin.Fault{Status: 502, Body: page}, "HTML page"},
			{standin.Fault{Status: 200}, "the reply is empty"},
			{standin.Fault{Status: 404, Body: "no route"}, "not the API's JSON"},
			{standin.Fault{Status: 302, Header: http.Header{"Location": {"http://127.0.0.1:1/login"}}}, "redirects to http://127.0.0.1:1"},
		} {
			s.Inject(c.fault)
			_, err := s.Client.OpenPulls(t.Context())
			require.ErrorContains(t, err, c.want)
			assert.False(t, errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrDenied), "%v is final", err)
			assert.NotContains(t, err.Error(), "<")
		}

		s.Inject(standin.Fault{Status: 301, Header: http.Header{"Location": {s.APIURL + "/user"}}})
		_, err := s.Client.CreateComment(t.Context(), onPull(1), "text")
		require.ErrorContains(t, err, "redirects a write")
	})
}

func TestABadTokenIsNamedAsTheCause(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		s.SetPermissions(standin.Permissions{"metadata": "read", "pull_requests": "read"})
		_, err := s.Client.CreateComment(t.Context(), onPull(1), "text")
		require.ErrorIs(t, err, forge.ErrDenied)
		assert.Regexp(t, `grant the App or token pull_requests=write|a token with the scopes api`, err.Error())

		s.SetRevoked(s.Bot, true)
		_, err = s.Client.Self(t.Context())
		require.ErrorIs(t, err, forge.ErrDenied)
		require.ErrorContains(t, err, "revoked, expired")
		assert.NotContains(t, err.Error(), s.Bot.Token)
		s.SetRevoked(s.Bot, false)
		assert.Equal(t, s.Bot.User, got(s.Client.Self(t.Context()))(t), "a failure is not remembered")
	})
}

func TestALockedConversationIsNoLossOfAccess(t *testing.T) {
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub})
	s.Inject(standin.Fault{Status: http.StatusForbidden, Body: `{"message": "Unable to create comment because issue is locked."}`})
	_, err := s.Client.CreateComment(t.Context(), onPull(1), "text")
	require.ErrorIs(t, err, forge.ErrRejected)
}

func TestPollingLeavesAReserveAndNothingIsSentPastTheLimit(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		reset := time.Now().Add(30 * time.Minute)
		s.SetRateLimit(2000, reset)
		got(s.Client.Info(t.Context()))(t)
		assert.Zero(t, s.Client.QuietUntil())

		s.SetRateLimit(1, reset)
		got(s.Client.CreateComment(t.Context(), onPull(1), "the reserve is for work"))(t)
		assert.WithinDuration(t, reset, s.Client.QuietUntil(), time.Minute)

		s.ClearLogs()
		for range 3 {
			_, err := s.Adapter.Client(s.Ref()).Info(t.Context())
			limited, ok := errors.AsType[*forge.RateLimitError](err)
			require.True(t, ok, err)
			assert.WithinDuration(t, reset, limited.Until, time.Minute)
		}
		assert.Len(t, s.Requests(), 1)
	})
}

func TestACancelledCallEndsAtOnce(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		ctx, cancel := context.WithCancel(t.Context())
		s.Inject(standin.Fault{Before: func() {
			cancel()
			<-t.Context().Done()
		}})
		_, err := s.Client.Info(ctx)
		require.ErrorIs(t, err, context.Canceled)
	})
}

func TestANameThatPassedToAnotherRepositoryDoesNotMixThem(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		s.Repo.Rename("team/gadgets")
		s.Repo = got(s.CreateRepo("team/widgets"))(t)
		s.Commit("main", "", "file")
		s.Open("other", "main")
		pulls, err := s.Client.OpenPulls(t.Context())
		if s.Kind() == standin.GitLab {
			assert.Equal(t, "a", got(pulls, err)(t)[0].Branch, "it is addressed by id")
		} else {
			require.ErrorContains(t, err, "now names another one")
		}
	})
}
