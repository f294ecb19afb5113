package gitlab_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitlab"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func newScene(t *testing.T) *forgetest.Scene {
	t.Helper()
	return forgetest.NewScene(t, standin.Options{Kind: standin.GitLab, Prefix: "/code/gitlab"})
}

func TestTheBotsWordsRunNoQuickAction(t *testing.T) {
	for _, text := range []string{"/merge", "Output:\r\n\r/ME\rRGE\r\n/approve", "````\n```\n/merge\n````", "~~~\n/merge\n~~~"} {
		s := newScene(t)
		number := s.Open("a", "main")
		id, err := s.Client.CreateComment(t.Context(), forge.Conversation{Pull: number}, text)
		require.NoError(t, err)
		require.NoError(t, s.Client.EditComment(t.Context(), forge.Conversation{Pull: number}, id, text+"\n\n/close"))
		assert.Empty(t, s.Repo.Pull(number).QuickActions, "%q", text)

		_, err = s.Repo.Comment(s.Writer, number, text)
		require.NoError(t, err)
		assert.Equal(t, forge.Merged, s.Repo.Pull(number).State, "from a person, %q merges", text)
	}
}

func TestAProjectInNestedGroups(t *testing.T) {
	s := newScene(t)
	s.Repo.Rename("company/team/sub.group/widgets.js")
	for _, url := range []string{s.URL, s.URL + "/", s.APIURL} {
		adapter, err := gitlab.New(gitlab.Options{URL: url, Token: s.Bot.Token})
		require.NoError(t, err)
		repo, err := adapter.Repo(t.Context(), s.Repo.Name())
		require.NoError(t, err)
		assert.Equal(t, s.Ref(), repo)
	}
}

func TestWhoMayWrite(t *testing.T) {
	s := newScene(t)
	for member, want := range map[string]bool{
		`{"access_level": 30, "state": "active"}`:                                 true,
		`{"access_level": 50, "state": "active", "membership_state": "active"}`:   true,
		`{"access_level": 20, "state": "active"}`:                                 false,
		`{"access_level": 40, "state": "blocked"}`:                                false,
		`{"access_level": 40, "state": "active", "membership_state": "awaiting"}`: false,
	} {
		s.Inject(standin.Fault{Path: "/members/all/", Status: http.StatusOK, Body: member})
		may, err := s.Client.CanWrite(t.Context(), s.Writer.User)
		require.NoError(t, err)
		assert.Equal(t, want, may, member)
	}

	_, err := s.Adapter.Client(forge.Repo{ID: 1}).CanWrite(t.Context(), s.Writer.User)
	require.ErrorContains(t, err, "the bot is not a member", "a hidden project is no verdict on the user")
}

func TestLandedIsKnownOnlyWhereGitLabNamesIt(t *testing.T) {
	s := newScene(t)
	for method, named := range map[standin.Method]bool{
		standin.MergeCommit: true, standin.Squash: true, standin.SquashAndMerge: true, standin.Rebase: false, standin.FastForward: false,
	} {
		number := s.Open(string(method), "main")
		require.NoError(t, s.Repo.Merge(s.Writer, number, method))
		pull, err := s.Client.Pull(t.Context(), number)
		require.NoError(t, err)
		assert.Equal(t, forge.Merged, pull.State)
		assert.Equal(t, map[bool]string{true: s.Repo.Head("main")}[named], pull.Landed, method)
	}
}

func TestAReplyOf304Counts(t *testing.T) {
	s := newScene(t)
	s.SetRateLimit(2000, time.Now().Add(time.Hour))
	for range 2 {
		_, err := s.Client.OpenPulls(t.Context())
		require.NoError(t, err)
	}
	assert.Equal(t, http.StatusNotModified, s.Requests()[1].Status)
	assert.Equal(t, forge.RateLimit{Remaining: 1998, Limit: 5000, PollsPerMinute: 5000}, s.Adapter.RateLimit())
}

func TestALargePushIsAnnouncedOnlyByItsMergeRequests(t *testing.T) {
	s := newScene(t)
	s.Open("a", "main")
	checkout := forgetest.Clone(t, s.Repo.CloneURL(), forge.Credentials{Username: "writer", Password: s.Writer.Token})
	checkout.Git("checkout", "a")
	checkout.Git("commit", "--allow-empty", "--fixup", "HEAD")
	inbox := forgetest.Listen(t, s.Adapter, s.WebhookSecret)
	s.Hooks.SendTo(inbox.URL)
	before := s.Repo.Head("a")
	checkout.Git("push", "origin", "a", "a:b", "a:c", "a:d")

	require.NoError(t, s.Hooks.Wait(t.Context()))
	require.Len(t, inbox.Events(), 1)
	change := inbox.Events()[0].Pull
	assert.Equal(t, before, change.FormerHead)
	assert.True(t, change.Draft, "a fixup makes it a draft")
	assert.WithinDuration(t, time.Now(), change.UpdatedAt, time.Hour)
}

func TestSetUpWebhook(t *testing.T) {
	const key = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE="
	for name, c := range map[string]struct {
		canSign bool
		secret  string
		broken  func(url string) standin.Webhook
		want    gitlab.WebhookSetup
	}{
		"new":                    {secret: "plain", want: gitlab.WebhookSetup{Created: true}},
		"new and signed":         {canSign: true, secret: key, want: gitlab.WebhookSetup{Created: true, Signed: true}},
		"a key on an older one":  {secret: key, want: gitlab.WebhookSetup{Created: true}},
		"after the server moved": {secret: "plain", broken: func(string) standin.Webhook { return standin.Webhook{Name: "harness", URL: "http://127.0.0.1:1"} }},
		"filtered and turned off": {secret: "plain", broken: func(url string) standin.Webhook {
			return standin.Webhook{URL: url, Token: "old", BranchFilter: "main", Disabled: true}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := forgetest.NewScene(t, standin.Options{Kind: standin.GitLab, SignHooks: c.canSign})
			inbox := forgetest.Listen(t, s.Adapter, c.secret)
			others := standin.Webhook{Name: "ci", URL: "http://127.0.0.1:1/ci"}
			s.Repo.AddWebhook(others)
			if c.broken != nil {
				s.Repo.AddWebhook(c.broken(inbox.URL))
			}
			adapter, ok := s.Adapter.(*gitlab.Forge)
			require.True(t, ok)
			_, err := adapter.SetUpWebhook(t.Context(), s.Ref(), inbox.URL, c.secret)
			require.ErrorContains(t, err, "takes the Maintainer role")

			s.Repo.Grant(s.Bot, standin.Admin)
			for _, want := range []gitlab.WebhookSetup{c.want, {Signed: c.want.Signed}} {
				setup, err := adapter.SetUpWebhook(t.Context(), s.Ref(), inbox.URL, c.secret)
				require.NoError(t, err)
				assert.Equal(t, want, setup)
			}
			hooks := s.Repo.Webhooks()
			require.Len(t, hooks, 2)
			assert.Equal(t, others.URL, hooks[0].URL)
			assert.Equal(t, c.want.Signed, hooks[1].Token == "", "a signing key never travels")

			require.NoError(t, s.Hooks.Wait(t.Context()))
			tests := len(inbox.Events())
			_, err = s.Repo.Comment(s.Writer, s.Open("a", "main"), "text")
			require.NoError(t, err)
			require.NoError(t, s.Hooks.Wait(t.Context()))
			assert.Len(t, inbox.Events()[tests:], 3, "a push, a merge request and a note")
		})
	}
}

func TestAnApprovalNeedsNoNoteAndNoRouteOfAPaidTier(t *testing.T) {
	s := newScene(t)
	s.Repo.Guard("main", standin.Gate{Approvals: 1})
	number := s.Open("a", "main")
	s.Inject(standin.Fault{Path: `/merge_requests/\d+/approvals$`, Times: -1, Status: http.StatusOK,
		Body: fmt.Sprintf(`{"approvals_required": 1, "approved_by": [{"user": {"id": 7}, "approved_at": %q}]}`, time.Now().Add(time.Minute).Format(time.RFC3339))})
	reviews, err := s.Client.Reviews(t.Context(), number)
	require.NoError(t, err)
	require.Len(t, reviews, 1)
	assert.Equal(t, s.Repo.Head("a"), reviews[0].Commit)

	s.Inject(standin.Fault{Path: "/approval_state|/versions", Times: -1, Status: http.StatusNotFound, Body: `{"error": "404 Not Found"}`})
	reviews, err = s.Client.Reviews(t.Context(), number)
	require.NoError(t, err)
	assert.Equal(t, forge.Approved, forge.SumUp(reviews))
	ready, err := s.Client.Readiness(t.Context(), number)
	require.NoError(t, err)
	assert.Equal(t, []forge.ApprovalRule{{Required: 1, By: []int64{7}}}, ready.Approvals)
}

func TestANoteInADiscussionMayLackItsNumber(t *testing.T) {
	s := newScene(t)
	s.Inject(standin.Fault{Path: "/discussions", Status: http.StatusOK,
		Body: `[{"id": "a1", "notes": [{"id": 9, "type": "DiffNote", "noteable_type": "MergeRequest", "noteable_iid": null}]}]`})
	said, err := s.Client.ReviewComments(t.Context(), 3)
	require.NoError(t, err)
	require.Len(t, said, 1)
	assert.Equal(t, forge.Conversation{Pull: 3}, said[0].Conversation)
}

func TestAServiceAccountOfAnyNameApprovesAsABot(t *testing.T) {
	s := newScene(t)
	number, approver := s.Open("a", "main"), s.AddUser("auto-approver", standin.Writer)
	require.NoError(t, s.Repo.Review(approver, number, forge.Approved))
	for _, isBot := range []bool{false, true} {
		approver.Bot = isBot
		reviews, err := s.Client.Reviews(t.Context(), number)
		require.NoError(t, err)
		assert.Equal(t, isBot, reviews[0].Author.Bot)
	}
}
