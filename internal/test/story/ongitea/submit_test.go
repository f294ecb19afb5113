package ongitea

import (
	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func chainIsSubmittedOnGitea(s *giteaStory) {
	binary, err := story.Binary()
	require.NoError(s.t, err)
	harness := func(args ...string) (string, error) {
		return s.Run("env", append([]string{"HARNESS_GITEA_URL=" + s.gitea.URL, "GITEA_TOKEN=" + s.gitea.Writer.Token, binary}, args...)...)
	}
	succeeds := func(args ...string) string {
		out, err := harness(args...)
		require.NoError(s.t, err, out)
		return out
	}
	s.Git("switch", "--quiet", "--create", "A")
	s.Checkout.Commit("a1", "A\n")
	s.Git("switch", "--quiet", "--create", "B")
	s.Checkout.Commit("b1", "B\n")
	succeeds("submit", "--draft")
	s.pulls["A"], s.pulls["B"] = 1, 2
	s.says("A", "chain", "`B`")

	s.Git("switch", "--quiet", "A")
	s.Git("commit", "--quiet", "--amend", "--message", "Write the first", "--message", "It comes first.")
	succeeds("submit")
	s.shows("B", "A", "b1")
	require.Equal(s.t, []string{"WIP: Write the first", "It comes first."}, []string{s.Pull(1).Title, s.Pull(1).Body})
	require.Regexp(s.t, `○ B +#2 +WIP: Write b1 +pushed, draft, .*awaiting review`, succeeds("log"))

	_, _, err = s.gitea.Writer.API.EditPullRequest(s.Owner.UserName, s.Name, 1, sdk.EditPullRequestOption{Title: "Ready"})
	require.NoError(s.t, err)
	s.Merge(1, sdk.MergeStyleSquash, true)
	s.shows("B", "main", "b1")
	s.Git("switch", "--quiet", "B")
	s.Checkout.Commit("b2", "B\n")
	out, err := harness("submit")
	require.Error(s.t, err)
	require.Contains(s.t, out, "has never held")
	succeeds("pull")
	succeeds("submit")
	s.shows("B", "main", "b1", "b2")
}
