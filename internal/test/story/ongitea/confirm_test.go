package ongitea

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func falseDeliveriesOnGitea(s *giteaStory) {
	const help = "/harness help"
	s.chain()
	a, writer, owner := s.pulls["A"], s.gitea.Writer, s.Owner.UserName
	// claim tells the server, with a good signature, that the writer has asked for help in a comment.
	claim := func(id int64, pull int) {
		body, err := json.Marshal(struct {
			Action     string          `json:"action"`
			Repository *sdk.Repository `json:"repository"`
			Comment    sdk.Comment     `json:"comment"`
		}{"created", s.Repository, sdk.Comment{ID: id, PRURL: fmt.Sprint(s.HTMLURL, "/pulls/", pull), Body: help, Created: time.Now(),
			Poster: &sdk.User{ID: writer.ID, UserName: writer.Login}}})
		require.NoError(s.t, err)
		mac := hmac.New(sha256.New, []byte(webhookSecret))
		mac.Write(body)
		req, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.server.URL+"/webhooks/gitea", bytes.NewReader(body))
		require.NoError(s.t, err)
		req.Header = http.Header{"X-Gitea-Event": {"issue_comment"}, "X-Gitea-Signature": {hex.EncodeToString(mac.Sum(nil))}}
		resp, err := http.DefaultClient.Do(req)
		require.NoError(s.t, err)
		require.NoError(s.t, resp.Body.Close())
		require.Equal(s.t, 2, resp.StatusCode/100)
		s.awaitIdle()
	}
	edited := s.Comment(writer, a, "Looks good")
	written := time.Now()
	s.whileTheBotSleeps(func() {
		claim(s.Comment(writer, a, "Other words"), a)
		claim(s.Comment(s.gitea.Reader, a, help), a)

		deleted := s.Comment(writer, a, help)
		_, err := writer.API.DeleteIssueComment(owner, s.Name, deleted)
		require.NoError(s.t, err)
		claim(deleted, a)

		elsewhere := s.Comment(writer, s.pulls["C"], "/harness status")
		s.Comment(writer, s.pulls["B"], "A later comment")
		claim(elsewhere, s.pulls["B"])

		time.Sleep(time.Until(written.Add(time.Second))) // Gitea's times have no finer grain
		_, _, err = writer.API.EditIssueComment(owner, s.Name, edited, sdk.EditIssueCommentOption{Body: help})
		require.NoError(s.t, err)
		claim(edited, a)
	})
	s.says("A", "reply", "has none")
	s.says("C", "reply")
	comments, _, err := writer.API.ListRepoIssueComments(owner, s.Name, sdk.ListIssueCommentOptions{})
	require.NoError(s.t, err)
	for _, c := range comments {
		assert.NotContains(s.t, c.Body, "What it does")
	}
}
