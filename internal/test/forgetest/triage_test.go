package forgetest_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// colleagues see and do what only a forge's pages show.
type colleagues interface {
	// assignedAndAsked returns the logins of the assignees and the requested reviewers.
	assignedAndAsked(number int) [2][]string
	// upload returns the address of a file, in this repository or in another that the bot can read.
	upload(number int, data []byte, elsewhere bool) string
}

func (p standinPeople) assignedAndAsked(number int) [2][]string {
	return [2][]string{p.Repo.Pull(number).Assignees, p.Repo.Pull(number).Reviewers}
}

func (p standinPeople) upload(_ int, data []byte, elsewhere bool) string {
	repo := p.Repo
	if elsewhere {
		repo = got(p.CreateRepo("team/other"))(p.t)
	}
	return repo.Upload("shot.png", data)
}

func (p giteaPeople) assignedAndAsked(number int) [2][]string {
	login := func(u *sdk.User) string { return u.UserName }
	return [2][]string{slicesx.Map(p.Pull(number).Assignees, login), slicesx.Map(p.Pull(number).RequestedReviewers, login)}
}

func (p giteaPeople) upload(number int, data []byte, elsewhere bool) string {
	if elsewhere {
		p.Repo = p.CreateRepo(p.t, p.Name+"-other")
		number = p.openIssue("Other", "")
	}
	file, _, err := p.Writer.API.CreateIssueAttachment("team", p.Name, int64(number), bytes.NewReader(data), "shot.png")
	require.NoError(p.t, err)
	return "/attachments/" + file.UUID
}

func labelsAndPeople(t *testing.T, w world) {
	ctx := t.Context()
	w.label(w.Open("other", "main"), "größe 2")
	w.Commit("a", "main", "a.txt")
	a := got(w.client.OpenPull(ctx, forge.NewPull{Branch: "a", Base: "main", Title: "A", Body: "Text"}))(t).Number
	w.label(a, "theirs")
	for range 2 {
		require.NoError(t, w.client.AddLabel(ctx, a, "größe 2"))
		require.NoError(t, w.client.Assign(ctx, a, w.writer.Login))
		require.NoError(t, w.client.RequestReview(ctx, a, w.reader.Login))
		require.NoError(t, w.client.RequestReview(ctx, a, w.writer.Login))
	}
	for what, err := range map[string]error{
		"a label":     w.client.AddLabel(ctx, a, strings.Repeat("long,", 11)),
		"an assignee": w.client.Assign(ctx, a, "nobody"),
		"a reviewer":  w.client.RequestReview(ctx, a, "nobody"),
		"a team":      w.client.RequestReview(ctx, a, "team/nobody"),
	} {
		assert.True(t, forge.Refused(err) || errors.Is(err, forge.ErrNotFound), "%s: %v", what, err)
	}
	pull, people := got(w.client.Pull(ctx, a))(t), w.assignedAndAsked(a)
	assert.Equal(t, []string{"A", "Text"}, []string{pull.Title, pull.Body})
	assert.ElementsMatch(t, []string{"theirs", "größe 2"}, pull.Labels)
	assert.Equal(t, []string{w.writer.Login}, people[0])
	assert.ElementsMatch(t, []string{w.reader.Login, w.writer.Login}, people[1])
}

func uploads(t *testing.T, w world) {
	ctx, data := t.Context(), []byte("\x89PNG\r\n\x1a\n, more or less")
	otherHost := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { t.Errorf("another host was asked for %s", req.URL) }))
	defer otherHost.Close()
	a := w.Open("a", "main")
	own, foreign := w.upload(a, data, false), w.upload(a, data, true)
	for _, text := range []string{"One", "Two", "![](" + own + ") ![](" + foreign + ")"} {
		w.comment(onPull(a), text)
	}
	w.setVisibility(standin.Private)

	download := w.client.Uploads(onPull(a))
	assert.Equal(t, data, got(download(ctx, own, len(data)))(t))
	_, err := download(ctx, own, len(data)-1)
	require.ErrorIs(t, err, forge.ErrTooLarge)
	const id = "0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f"
	for _, address := range []string{
		foreign, "README.md", otherHost.URL + "/a.png", otherHost.URL + "/user-attachments/assets/" + id, otherHost.URL + "/attachments/" + id,
		otherHost.URL + "/uploads/" + strings.ReplaceAll(id, "-", "") + "/a.png", own + "/../..",
	} {
		_, err := download(ctx, address, len(data))
		require.ErrorIs(t, err, forge.ErrNoUpload, address)
	}
}
