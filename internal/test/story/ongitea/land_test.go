package ongitea

import (
	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/giteatest"
)

func splitIsLandedOnGitea(s *giteaStory) {
	_, _, err := s.gitea.Admin.API.EditRepo(s.Owner.UserName, s.Name,
		sdk.EditRepoOption{HasPullRequests: new(true), DefaultMergeStyle: new(sdk.MergeStyleSquash), DefaultDeleteBranchAfterMerge: new(true)})
	require.NoError(s.t, err)
	s.Repo.Commit("big", "main", "db/table")
	s.Repo.Commit("big", "", "api/route")
	s.Repo.Commit("big", "", "web/page")
	s.pulls["big"] = s.Propose("big", "main", "Everything")
	s.Comment(s.gitea.Writer, s.pulls["big"], "/harness split --apply")
	s.says("big", "reply", "is split into a chain of 3")

	s.pulls["big--web"] = s.pulls["big"] + 3
	s.Comment(s.gitea.Writer, s.pulls["big--web"], "/harness land")
	s.says("big--web", "reply", "Landed 3 pull requests on `main`")
	s.fetch()
	require.Equal(s.t, s.Git("rev-parse", "origin/big^{tree}"), s.Git("rev-parse", "origin/main^{tree}"))
	require.Equal(s.t, "4", s.Git("rev-list", "--count", "origin/main"))
}

// Of main ← A ← B ← C, the CI applies to B and C, and only once they are aimed at main.
func ciIsStartedOnGitea(s *giteaStory) {
	const jobs = "\njobs: {test: {runs-on: " + giteatest.RunnerLabel + ", steps: [{run: make}]}}\n"
	s.Checkout.Commit(".gitea/workflows/ci.yml", "name: CI\non: {pull_request: {branches: [main], paths-ignore: ['a*']}}"+jobs)
	s.Checkout.Commit(".gitea/workflows/off.yml", "on: pull_request"+jobs)
	s.Git("push", "origin", "HEAD:main")
	_, err := s.gitea.Admin.API.DisableRepoActionWorkflow(s.Owner.UserName, s.Name, "off.yml")
	require.NoError(s.t, err)
	_, _, err = s.gitea.Admin.API.EditRepo(s.Owner.UserName, s.Name,
		sdk.EditRepoOption{HasPullRequests: new(true), DefaultMergeStyle: new(sdk.MergeStyleSquash), AllowRebase: new(false)})
	require.NoError(s.t, err)
	s.chain()

	s.Comment(s.gitea.Writer, s.pulls["C"], "/harness land --method rebase")
	s.says("C", "reply", "Nothing was merged", "`merge` or `squash`")
	s.Comment(s.gitea.Writer, s.pulls["C"], "/harness land --method merge")
	s.says("C", "reply", "merged · no CI applies to it", "#2 is waiting for** 1 check (`CI / test (pull_request)`)")
	s.PassJob()
	s.says("C", "reply", "#3 is waiting for** 1 check")
	s.FailJob("red\n")
	s.says("C", "reply", "These checks of #3 have failed", "`/harness land --method merge`")
	s.shows("C", "main", "c1", "c2")
	require.Equal(s.t, "2", s.Git("rev-list", "--count", "--merges", "origin/main"))
}
