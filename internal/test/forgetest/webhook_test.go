package forgetest_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitea"
	"github.com/agentharness/agent-harness/internal/forge/github"
	"github.com/agentharness/agent-harness/internal/forge/gitlab"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
)

// push is a push event to each of the forges.
const push = `{"object_kind": "push", "ref": "refs/heads/a+b", "after": "1234",
	"repository": {"id": 1, "full_name": "team/widgets"}, "project": {"id": 1, "path_with_namespace": "team/widgets"}}`

// headers are those of all the forges at once.
func headers(event, secret, signed string) []string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(signed))
	return []string{
		"X-GitHub-Event", event, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)),
		"X-Gitea-Event", event, "X-Gitea-Signature", fmt.Sprintf("%x", mac.Sum(nil)), "X-Gitlab-Token", secret,
	}
}

func onWebhooks(t *testing.T, test func(*testing.T, forge.Forge)) {
	for _, adapter := range []forge.Forge{
		got(github.New(github.Options{APIURL: "http://127.0.0.1:1", Token: "token"}))(t),
		got(gitlab.New(gitlab.Options{URL: "http://127.0.0.1:1", Token: "token"}))(t),
		got(gitea.New(gitea.Options{URL: "http://127.0.0.1:1", Token: "token"}))(t),
	} {
		t.Run(string(adapter.Kind()), func(t *testing.T) { test(t, adapter) })
	}
}

func TestOnlyAGenuineDeliveryIsStored(t *testing.T) {
	onWebhooks(t, func(t *testing.T, adapter forge.Forge) {
		tag := strings.Replace(push, "refs/heads", "refs/tags", 1)
		unknown := `{"object_kind": "wiki_page", "ref": 7, "project": []}`
		nameless := `{"object_kind": "push", "ref": "refs/heads/a", "after": "1234"}`
		for name, c := range map[string]struct {
			secret, body  string
			header        []string
			class, events int
		}{
			"genuine":       {"secret", push, headers("push", "secret", push), 2, 1},
			"a tag":         {"secret", tag, headers("push", "secret", tag), 2, 0},
			"unknown event": {"secret", unknown, headers("wiki", "secret", unknown), 2, 0},
			"wrong secret":  {"secret", push, headers("push", "secre", push), 4, 0},
			"unsigned":      {"secret", push, []string{"X-GitHub-Event", "push", "X-Gitea-Event", "push"}, 4, 0},
			"no secret set": {"", push, headers("push", "", push), 4, 0},
			"cut short":     {"secret", push[:40], headers("push", "secret", push[:40]), 4, 0},
			"no repository": {"secret", nameless, headers("push", "secret", nameless), 4, 0},
		} {
			status, events := forgetest.Deliver(t, adapter, c.secret, []byte(c.body), c.header...)
			assert.Equal(t, c.class, status/100, name)
			assert.Len(t, events, c.events, name)
		}
	})
}

func TestAFormEncodedDeliveryIsRead(t *testing.T) {
	onWebhooks(t, func(t *testing.T, adapter forge.Forge) {
		form := url.Values{"payload": {push}}.Encode()
		signed, sends := map[forge.Kind]string{github.Kind: form, gitea.Kind: push}[adapter.Kind()]
		status, events := forgetest.Deliver(t, adapter, "secret", []byte(form),
			append(headers("push", "secret", signed), "Content-Type", "application/x-www-form-urlencoded")...)
		if !sends {
			assert.Equal(t, http.StatusBadRequest, status)
			return
		}
		assert.Equal(t, []forge.Event{{
			Repo: forge.Repo{Forge: adapter.Kind(), ID: 1, Name: "team/widgets"}, Push: &forge.Push{Branch: "a+b", Head: "1234"},
		}}, events)
	})
}

func post(t *testing.T, handler http.Handler, body io.Reader, length int64) *httptest.ResponseRecorder {
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
	req.ContentLength = length
	header := append(headers("push", "secret", push), "Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, req)
	return reply
}

func TestAnEventThatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	onWebhooks(t, func(t *testing.T, adapter forge.Forge) {
		full := func(context.Context, forge.Event) error { return errors.New("/var/lib is full") }
		reply := post(t, adapter.Webhook("secret", full), strings.NewReader(push), int64(len(push)))
		assert.Equal(t, http.StatusInternalServerError, reply.Code)
		assert.NotContains(t, reply.Body.String(), "/var/lib")
	})
}

func TestAHugeDeliveryIsNotReadWhole(t *testing.T) {
	huge := make([]byte, forge.MaxDeliveryBytes+1<<20)
	onWebhooks(t, func(t *testing.T, adapter forge.Forge) {
		for length, mayRead := range map[int]int{len(huge): 0, -1: forge.MaxDeliveryBytes + 1} {
			body := bytes.NewReader(huge)
			reply := post(t, adapter.Webhook("secret", nil), body, int64(length))
			assert.Equal(t, http.StatusRequestEntityTooLarge, reply.Code)
			assert.LessOrEqual(t, len(huge)-body.Len(), mayRead)
		}
	})
}
