package gitlab_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitlab"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func deliver(t *testing.T, secret string, body []byte, header ...string) (int, []forge.Event) {
	t.Helper()
	adapter, err := gitlab.New(gitlab.Options{URL: "http://127.0.0.1:1", Token: "token"})
	require.NoError(t, err)
	return forgetest.Deliver(t, adapter, secret, body, header...)
}

// gist is an event on one line.
func gist(e forge.Event) string {
	text := fmt.Sprint(e.Repo.ID, " ", e.Repo.Name, ": ")
	switch {
	case e.Push != nil:
		return text + fmt.Sprintf("%s at %.7q", e.Push.Branch, e.Push.Head)
	case e.Comment != nil:
		c := e.Comment
		return text + fmt.Sprintf("note %d on !%d by %d %s at %s: %s", c.ID, c.Pull, c.Author.ID, c.Author.Login, c.CreatedAt.Format(time.RFC3339), c.Body)
	}
	p := e.Pull
	return text + fmt.Sprintf("%s %s by %d, %s <- %s at %.7s, was %.7q, landed %.7q, draft %t, fork %t, %v",
		p.Link, p.State, p.Author.ID, p.Base, p.Branch, p.Head, p.FormerHead, p.Landed, p.Draft, p.Fork, p.Labels)
}

func TestRealDeliveries(t *testing.T) {
	dir := testenv.Sample(t, "webhooks", "gitlab")
	for name, want := range map[string]string{
		"merge_request.open":                 `72081820 demoaccount2-commits-group/test_ci_tmp: !3 open by 4575606, main <- user6-main-patch-42541 at 2f76705, was "", landed "", draft false, fork false, [documentation]`,
		"merge_request.approved":             `32059612 user2/woodpecker: !3 open by 2251488, main <- user2-main-patch-05373 at c136499, was "", landed "", draft false, fork false, []`,
		"merge_request.close":                `32059612 user2/woodpecker-test: !4 closed by 2251488, main <- patch-1 at 3e4db35, was "", landed "", draft false, fork false, []`,
		"merge_request.merge":                `32059612 user2/woodpecker-test: !4 merged by 2251488, main <- patch-1 at 3e4db35, was "", landed "43411b5", draft false, fork false, []`,
		"merge_request.update_new_commit":    `910 user3/atlantis-example: !3 open by 255, main <- get-event-payload at 5ff66a1, was "1ca7e34", landed "", draft false, fork false, [aaaa]`,
		"merge_request.update_target_branch": `910 user3/atlantis-example: !3 open by 255, demo-1 <- get-event-payload at 1ca7e34, was "", landed "", draft false, fork false, [aaaa]`,
		"merge_request.update_ready":         `44067058 user4/project4: !3 open by 13900456, main <- main1234 at ffd7152, was "", landed "", draft true, fork false, []`,
		"note.merge_request":                 `4861503 gitlab-org/hello-world: note 50772616 on !1 by 51764 user1 at 2017-12-10T17:05:14Z: lgtm`,
		"note.diff":                          `4861503 gitlab-org/hello-world: note 50772639 on !1 by 51764 user1 at 2017-12-10T17:05:56Z: check spelling`,
		"push":                               `2 test/woodpecker: main at "16862e3"`,
		"push.branch_deleted":                `4861503 gitlab-org/hello-world: feature at ""`,
	} {
		body, err := os.ReadFile(filepath.Join(dir, name+".json"))
		require.NoError(t, err)
		status, events := deliver(t, "secret", body, "X-Gitlab-Token", "secret")
		assert.Equal(t, http.StatusOK, status, name)
		got := ""
		for _, event := range events {
			got += gist(event)
		}
		assert.Equal(t, want, got, name)
	}
}

func note(attributes string) []byte {
	return fmt.Appendf(nil, `{"object_kind": "note", "project": {"id": 1, "path_with_namespace": "team/widgets"}, "merge_request": {"iid": 2},
		"object_attributes": {"id": 3, "note": "/harness help", "noteable_type": "MergeRequest", "created_at": "2026-01-02T03:04:05.678Z", %s}}`, attributes)
}

func TestOnlyANewPublicNoteIsAnEvent(t *testing.T) {
	for attributes, want := range map[string]int{
		`"action": "create"`: 1, `"type": "DiscussionNote"`: 1,
		`"action": "update"`: 0, `"system": true`: 0, `"internal": true`: 0, `"noteable_type": "Commit"`: 0,
	} {
		status, events := deliver(t, "secret", note(attributes), "X-Gitlab-Token", "secret")
		assert.Equal(t, http.StatusOK, status, attributes)
		assert.Len(t, events, want, attributes)
	}
}

func TestSignedDeliveries(t *testing.T) {
	const key = "a key of thirty-two bytes length"
	secret, body := "whsec_"+base64.StdEncoding.EncodeToString([]byte(key)), note(`"action": "create"`)
	signed := func(age time.Duration, before string) []string {
		timestamp := fmt.Sprint(time.Now().Add(-age).Unix())
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "id.%s.%s", timestamp, body)
		return []string{"webhook-id", "id", "webhook-timestamp", timestamp, "webhook-signature", before + "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))}
	}
	for name, c := range map[string]struct {
		header  []string
		genuine bool
	}{
		"fresh":                   {signed(time.Minute, ""), true},
		"one of several":          {signed(0, "v1,AAAA v2,BBBB "), true},
		"the key as a token":      {[]string{"X-Gitlab-Token", secret, "Idempotency-Key", "id"}, true},
		"replayed":                {signed(6*time.Minute, ""), false},
		"replayed with the token": {append(signed(6*time.Minute, ""), "X-Gitlab-Token", secret), false},
		"from the future":         {signed(-10*time.Minute, ""), false},
		"with a newer time":       {append(signed(time.Hour, ""), "webhook-timestamp", fmt.Sprint(time.Now().Unix())), false},
		"with another id":         {append(signed(0, ""), "webhook-id", "other"), false},
	} {
		status, events := deliver(t, secret, body, c.header...)
		if !c.genuine {
			assert.Equal(t, http.StatusUnauthorized, status, name)
			assert.Empty(t, events, name)
		} else if assert.Len(t, events, 1, name) {
			assert.Equal(t, "id", events[0].Delivery, name)
		}
	}
}
