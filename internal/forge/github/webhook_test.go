package github_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/github"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func deliver(t *testing.T, event string, body []byte) (int, []forge.Event) {
	t.Helper()
	adapter, err := github.New(github.Options{APIURL: "http://127.0.0.1:1", Token: "token"})
	require.NoError(t, err)
	mac := hmac.New(sha256.New, []byte("secret"))
	mac.Write(body)
	return forgetest.Deliver(t, adapter, "secret", body,
		"X-GitHub-Event", event, "X-GitHub-Delivery", "id", "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
}

func TestRealDeliveries(t *testing.T) {
	at := func(text string) time.Time {
		parsed, err := time.Parse(time.RFC3339, text)
		require.NoError(t, err)
		return parsed
	}
	hello := forge.Repo{Forge: github.Kind, ID: 186853002, Name: "Codertocat/Hello-World", Installation: 1}
	opened := forge.Pull{
		Number: 2, Link: "#2", Title: "Update the README with new information.", URL: "https://github.com/Codertocat/Hello-World/pull/2",
		Author: forge.User{ID: 21031067, Login: "Codertocat"}, State: forge.Open, Labels: []string{"bug"},
		Body: "This is a pretty simple change that we need to pull into master.",
		Base: "master", Branch: "changes", Head: "ec26c3e57ca3a959ca5aad62de7213c562f8c821", HeadRef: "refs/pull/2/head",
		CreatedAt: at("2019-05-15T15:20:33Z"), UpdatedAt: at("2019-05-15T15:20:33Z"),
	}
	closed := opened
	closed.State, closed.UpdatedAt = forge.Closed, at("2019-05-15T15:21:18Z")
	want := map[string][]forge.Event{
		"pull_request.opened":      {{Repo: hello, Delivery: "id", Pull: &forge.PullChange{Pull: opened}}},
		"pull_request.closed":      {{Repo: hello, Delivery: "id", Pull: &forge.PullChange{Pull: closed}}},
		"pull_request.synchronize": {{Repo: hello, Delivery: "id", Pull: &forge.PullChange{Pull: opened, FormerHead: "f95f852bd8fca8fcc58a9a2d6c842781e32a215e"}}},
		"pull_request.merged": {{
			Repo: forge.Repo{Forge: github.Kind, ID: 576689461, Name: "user2/test-ready-release-go"}, Delivery: "id",
			Pull: &forge.PullChange{Pull: forge.Pull{
				Number: 62, Link: "#62", Title: "Change file", URL: "https://github.com/user2/test-ready-release-go/pull/62",
				Author: forge.User{ID: 6918444, Login: "user2"}, State: forge.Merged, Base: "main", Branch: "user2-patch-3",
				Head: "c88b9ee719285134957cbc698c9b7ef9b78007bf", HeadRef: "refs/pull/62/head", Landed: "473d70eb7c50a54ae62bf9b124efa1c3eb245be8",
				CreatedAt: at("2023-12-05T18:13:16Z"), UpdatedAt: at("2023-12-05T18:34:19Z"), MergedAt: at("2023-12-05T18:34:19Z"),
			}},
		}},
		"issue_comment.created_on_pr": {{
			Repo: forge.Repo{Forge: github.Kind, ID: 309651765, Name: "abc/def-ci-webhook-test"}, Delivery: "id",
			Comment: &forge.Comment{ID: 751955664, Conversation: forge.Conversation{Pull: 2}, Author: forge.User{ID: 10278482, Login: "user7"}, Body: "trigger abc", CreatedAt: at("2020-12-29T05:49:14Z")},
		}},
		"push.forced": {{
			Repo: forge.Repo{Forge: github.Kind, ID: 1256442359, Name: "user6/oxiduct"}, Delivery: "id",
			Push: &forge.Push{Branch: "main", Head: "f7220f1f753260bf6f1c533357c70213e9fd4abe"},
		}},
		"push.branch_deleted": {{
			Repo: forge.Repo{Forge: github.Kind, ID: 13933572, Name: "user5/drone-test-go"}, Delivery: "id", Push: &forge.Push{Branch: "feature-branch"},
		}},
		"installation.created": {{Repo: forge.Repo{Forge: github.Kind, ID: hello.ID, Name: hello.Name, Installation: 957387}, Delivery: "id/186853002"}},
		"issue_comment.created_on_issue": {{Repo: hello, Delivery: "id", Comment: &forge.Comment{
			ID: 492700400, Conversation: forge.Conversation{Issue: 1}, Author: opened.Author, CreatedAt: at("2019-05-15T15:20:21Z"),
			Body: "You are totally right! I'll get this fixed right away.",
		}}},
		"pull_request_review.submitted": {{Repo: hello, Delivery: "id", Verdict: &forge.Verdict{Commit: opened.Head, Pull: 2}}},
		"issue_comment.edited":          nil, "ping": nil,
		"pull_request_review_comment.created": {{Repo: hello, Delivery: "id", Comment: &forge.Comment{
			Conversation: forge.Conversation{Pull: 2}, Series: forge.LineSeries, ID: 284312630, Author: opened.Author, CreatedAt: at("2019-05-15T15:20:37Z"),
			Body: "Maybe you should use more emoji on this line.", Thread: "284312630", Lines: forge.Lines{Path: "README.md", First: 265, Last: 265, Hunk: "@@ -1 +1 @@\n-# Hello-World"},
		}}},
	}
	dir := testenv.Sample(t, "webhooks", "github")
	for name, events := range want {
		body, err := os.ReadFile(filepath.Join(dir, name+".json"))
		require.NoError(t, err)
		event, _, _ := strings.Cut(name, ".")
		status, got := deliver(t, event, body)
		assert.Equal(t, 2, status/100, name)
		assert.Equal(t, events, got, name)
	}
}

func TestAnInstallationAnnouncesEachRepositoryThatItGains(t *testing.T) {
	const repos = `[{"id": 1, "full_name": "team/a"}, {"id": 2, "full_name": "team/b"}]`
	for _, c := range []struct {
		event, action, field string
		want                 int
	}{
		{"installation", "created", "repositories", 2},
		{"installation", "deleted", "repositories", 0},
		{"installation_repositories", "added", "repositories_added", 2},
		{"installation_repositories", "removed", "repositories_removed", 0},
	} {
		_, events := deliver(t, c.event, fmt.Appendf(nil, `{"action": %q, "installation": {"id": 7}, %q: %s}`, c.action, c.field, repos))
		assert.Len(t, events, c.want, c.action)
	}
}

func TestTheMergeQueueLocksABranchUntilItLetsGo(t *testing.T) {
	s := newApp(t)
	s.Commit("release/1", "main", "file")
	number := s.Open("a", "main")
	inbox := forgetest.Listen(t, s.Adapter, s.WebhookSecret)
	s.Hooks.SendTo(inbox.URL)
	s.Repo.Install(s.Writer)
	require.NoError(t, s.Repo.Retarget(s.Writer, number, "release/1"))
	require.NoError(t, s.Repo.Enqueue(s.Writer, number))

	checkout := forgetest.Clone(t, s.Repo.CloneURL(), credentials(t, s, forge.ForRestack))
	checkout.Commit("new", "new")
	out, err := checkout.Try("push", "--force", "origin", "HEAD:a")
	require.Error(t, err)
	assert.Contains(t, out, "GH006")
	assert.Equal(t, forge.RuleMergeQueue, s.Client.RefusedBy(out), out)
	require.NoError(t, s.Repo.Dequeue(s.Writer, number))
	checkout.Git("push", "--force", "origin", "HEAD:a")

	require.NoError(t, s.Hooks.Wait(t.Context()))
	events := inbox.Events()
	require.Len(t, events, 8)
	assert.Equal(t, s.Ref(), events[0].Repo)
	assert.Equal(t, "main", events[1].Pull.FormerBase)
	queued, ok := s.Client.QueuedPull(events[3].Push.Branch)
	assert.Equal(t, []any{number, true}, []any{queued, ok})
	assert.True(t, events[4].Pull.Dequeued)
}

func TestRulesThatShowOnlyInARefusal(t *testing.T) {
	s := newApp(t)
	s.Open("queued-for-merging", "main")
	s.Repo.SetRules(standin.Rules{MaxRefs: 2, NoForcePush: []string{"queued*"}})
	checkout := forgetest.Clone(t, s.Repo.CloneURL(), credentials(t, s, forge.ForRestack))
	checkout.Commit("new", "new")
	for rule, refs := range map[forge.Rule][]string{
		forge.RuleRefLimit:   {"HEAD:refs/heads/x", "HEAD:refs/heads/y", "HEAD:refs/heads/z"},
		forge.RuleProtection: {"+HEAD:queued-for-merging"},
	} {
		out, err := checkout.Try(append([]string{"push", "--atomic", "origin"}, refs...)...)
		require.Error(t, err)
		assert.Equal(t, rule, s.Client.RefusedBy(out), out)
	}
	checkout.Git("push", "origin", "HEAD:refs/heads/x", "HEAD:refs/heads/y")
}
