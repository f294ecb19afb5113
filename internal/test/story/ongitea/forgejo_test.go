package ongitea

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// In a story with this name, a Gitea that closes orphans stands in for Forgejo.
const likeForgejo = "Forgejo"

// withoutDeletions makes a timeline Forgejo's, which does not note the deletion of a pull request's base.
func withoutDeletions(resp *http.Response) error {
	if !strings.HasSuffix(resp.Request.URL.Path, "/timeline") {
		return nil
	}
	defer resp.Body.Close()
	var entries []json.RawMessage
	if err := json.NewDecoder(resp.Body).Decode(&entries); err != nil {
		return err
	}
	body, err := json.Marshal(slices.DeleteFunc(entries, func(entry json.RawMessage) bool { return bytes.Contains(entry, []byte(`"delete_branch"`)) }))
	resp.Header.Del("Content-Length")
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), -1
	return err
}

func onlyWhatForgejoClosedIsReopened(s *giteaStory) {
	s.chain()
	s.Repo.Commit("D", "A", "d1")
	givenUp := s.Propose("D", "A", "D")
	s.says("A", "chain", "`D`")
	s.whileTheBotSleeps(func() {
		s.Merge(s.pulls["A"], sdk.MergeStyleSquash, false)
		_, _, err := s.gitea.Writer.API.EditPullRequest(s.Owner.UserName, s.Name, int64(givenUp), sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
		require.NoError(s.t, err)
		s.Git("push", "origin", ":A")
		s.eventually(func(t *assert.CollectT) { assert.Equal(t, sdk.StateClosed, s.Pull(s.pulls["B"]).State) })
	})
	s.shows("B", "main", "b1", "b2")
	s.shows("C", "B", "c1", "c2")
	s.awaitIdle()
	require.Equal(s.t, sdk.StateClosed, s.Pull(givenUp).State)
}
