package giteatest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// signIn returns a way to submit the forms of Gitea's pages as the writer, for what its API cannot do.
func (r *Repo) signIn() func(address string, form url.Values) {
	jar, err := cookiejar.New(nil)
	require.NoError(r.t, err)
	browser := &http.Client{Jar: jar}
	submit := func(address string, form url.Values) {
		target, err := url.Parse(address)
		require.NoError(r.t, err)
		for _, cookie := range jar.Cookies(target) {
			if cookie.Name == "_csrf" {
				form.Set("_csrf", cookie.Value)
			}
		}
		req, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, address, strings.NewReader(form.Encode()))
		require.NoError(r.t, err)
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		resp, err := browser.Do(req)
		require.NoError(r.t, err)
		resp.Body.Close()
		require.Equal(r.t, http.StatusOK, resp.StatusCode, address)
		require.NotEqual(r.t, "/user/login", resp.Request.URL.Path, address)
	}
	writer := r.server.Writer
	submit(r.server.URL+"/user/login", url.Values{"user_name": {writer.Login}, "password": {writer.password}})
	return submit
}

// Resolve resolves the review thread that a comment began.
func (r *Repo) Resolve(comment int64) {
	r.t.Helper()
	r.signIn()(r.HTMLURL+"/issues/resolve_conversation", url.Values{"origin": {"timeline"}, "action": {"Resolve"}, "comment_id": {strconv.FormatInt(comment, 10)}})
}

func (r *Repo) postOnLine(number int, path string, line int, body string, form url.Values) {
	r.t.Helper()
	maps.Copy(form, url.Values{"origin": {"diff"}, "side": {"proposed"}, "path": {path}, "line": {strconv.Itoa(line)}, "content": {body},
		"latest_commit_id": {r.Pull(number).Head.Sha}})
	r.signIn()(fmt.Sprintf("%s/pulls/%d/files/reviews/comments", r.HTMLURL, number), form)
}

// Reply answers in the thread on a line, which a review with this id began.
func (r *Repo) Reply(number int, review int64, path string, line int, body string) {
	r.t.Helper()
	r.postOnLine(number, path, line, body, url.Values{"single_review": {"true"}, "reply": {strconv.FormatInt(review, 10)}})
}

// Draft adds a line comment to the writer's pending review. Review submits that.
func (r *Repo) Draft(number int, path string, line int, body string) {
	r.t.Helper()
	r.postOnLine(number, path, line, body, url.Values{})
}
