package ongitea

import (
	"fmt"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func titlesCloseNothingOnGitea(s *giteaStory) {
	api, owner := s.gitea.Writer.API, s.Owner.UserName
	for range 4 {
		_, _, err := api.CreateIssue(owner, s.Name, sdk.CreateIssueOption{Title: "The shelf sags"})
		require.NoError(s.t, err)
	}
	s.Checkout.Commit(story.TasksFile, fmt.Sprintf("- [ ] T101 Fixes #1, closes %s#2\n- [ ] T102 Fixes %s/issues/3\n", s.FullName, s.HTMLURL))
	s.Git("push", "origin", "main")
	s.pulls["issue"], s.pulls["work"] = 4, 5
	s.Comment(s.gitea.Writer, s.pulls["issue"], "/harness run all")
	s.says("issue", "reply", "Done")
	s.Merge(s.pulls["work"], sdk.MergeStyleMerge, false)

	// Gitea takes pushes in order, so once a person's own keyword has acted, the bot's would have.
	s.Git("pull", "--quiet", "origin", "main")
	s.Git("commit", "--quiet", "--allow-empty", "--message", "Fixes #4")
	s.Git("push", "origin", "main")
	state := func(t require.TestingT, number int64) sdk.StateType {
		issue, _, err := api.GetIssue(owner, s.Name, number)
		require.NoError(t, err)
		return issue.State
	}
	s.eventually(func(t *assert.CollectT) { assert.Equal(t, sdk.StateClosed, state(t, 4)) })
	for number := range int64(3) {
		assert.Equal(s.t, sdk.StateOpen, state(s.t, number+1), "issue %d", number+1)
	}
}
