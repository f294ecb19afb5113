package ongitea

import (
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const (
	talkingToClaude = "talking-to-" + realClaude
	shoutIt         = "shout this, it's \"too quiet\""
	whyCapitals     = "why the capitals?"
)

// greeterModel does nothing for the issue until it is steered.
func greeterModel(prompt string) (answer scriptedtest.Answer, known bool) {
	asked := func(words string) bool { return strings.Contains(prompt, "## The person's words\n\n```\n"+words) }
	switch {
	case asked(whyCapitals) && strings.Contains(prompt, "It shouts now."):
		return scriptedtest.Answer{Shell: "echo scribble > greeting", Text: "Because you asked for **noise**."}, true
	case asked(shoutIt) && strings.Contains(prompt, "`greeting:1`"):
		return scriptedtest.Answer{Shell: "echo BONJOUR > greeting", Text: "It shouts now.\n\nCommit: Shout the greeting"}, true
	case strings.Contains(prompt, "# Resolve this issue") && strings.Contains(prompt, "Nobody is greeted."):
		return scriptedtest.Answer{Shell: "echo bonjour > greeting", Text: "It greets in French.\n\nCommit: Add a greeting"}, strings.Contains(prompt, "In French.")
	}
	return scriptedtest.Answer{}, true
}

func anIssueIsTalkedThroughOnGitea(s *giteaStory) {
	const branch = "harness/issue-1-greet-people"
	mention := "@" + s.gitea.Bot.Login + " "
	s.Checkout.Commit(config.RepoFile, "version: 1\nrun:\n  verify: grep -i bonjour greeting\n")
	s.Git("push", "origin", "main")

	issue := s.OpenIssue(s.gitea.Writer, "Greet people", "Nobody is greeted.")
	s.pulls[branch] = issue + 1
	s.Label(issue, "Harness")
	s.awaitModel()
	s.Comment(s.gitea.Writer, issue, "/harness steer In French.")
	s.eventually(func(t *assert.CollectT) {
		comments, _, err := s.gitea.Writer.API.ListIssueComments(s.Owner.UserName, s.Name, int64(issue), sdk.ListIssueCommentOptions{})
		require.NoError(t, err)
		require.NotEmpty(t, comments)
		assert.Regexp(t, "(?s)Done.*Verified with `grep -i bonjour greeting`.*given to the agent", comments[0].Body)
	})
	s.shows(branch, "main", "Add a greeting")
	require.Equal(s.t, []string{"greeting"}, story.Lines(s.Git("diff", "--name-only", "origin/main", "origin/"+branch)))

	pull := s.pulls[branch]
	threadEndsWith := func(comments int, words string) {
		s.eventually(func(t *assert.CollectT) {
			thread := s.LineComments(pull)
			require.Len(t, thread, comments)
			assert.Contains(t, thread[comments-1].Body, words)
		})
	}
	review := s.CommentOnLine(pull, "greeting", 1, mention+shoutIt)
	threadEndsWith(2, "It shouts now.")
	s.Reply(pull, review, "greeting", 1, "/harness ask "+whyCapitals)
	threadEndsWith(4, "Because you asked for **noise**.")
	s.shows(branch, "main", "Add a greeting", "Shout the greeting")
	require.Equal(s.t, "BONJOUR", s.Git("show", "origin/"+branch+":greeting"))

	s.Merge(pull, sdk.MergeStyleSquash, true)
	s.eventually(func(t *assert.CollectT) {
		closed, _, err := s.gitea.Writer.API.GetIssue(s.Owner.UserName, s.Name, int64(issue))
		require.NoError(t, err)
		assert.Equal(t, sdk.StateClosed, closed.State)
	})
}
