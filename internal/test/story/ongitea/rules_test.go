package ongitea

import (
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/app/doctor"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func (s *giteaStory) doctor(repo string) string {
	report := doctor.Examine(s.t.Context(), config.Server{DataDir: s.t.TempDir(), SweepInterval: 1, Repos: []string{repo},
		Gitea: config.Forge{URL: s.gitea.URL, Token: s.gitea.Bot.Token}}, "")
	var text strings.Builder
	require.NoError(s.t, report.Print(&text))
	require.NoError(s.t, report.Err(), text.String())
	return text.String()
}

func (s *giteaStory) grantBot(repo string, mode sdk.AccessMode) {
	_, err := s.gitea.Admin.API.AddCollaborator(s.Owner.UserName, repo, s.gitea.Bot.Login, sdk.AddCollaboratorOption{Permission: &mode})
	require.NoError(s.t, err)
}

func aRuleForAllBranchesOnGitea(s *giteaStory) {
	_, _, err := s.gitea.Admin.API.CreateBranchProtection(s.Owner.UserName, s.Name, sdk.CreateBranchProtectionOption{RuleName: "**", EnablePush: true, DismissStaleApprovals: true})
	require.NoError(s.t, err)
	require.Regexp(s.t, "warning +rules of gitea .*`land`.*\n +fix: make the bot an admin", s.doctor(s.FullName))
	s.grantBot(s.Name, sdk.AccessModeAdmin)
	require.Contains(s.t, s.doctor(s.FullName), "`main` dismisses stale approvals")

	s.chain()
	s.says("B", "chain", "dismisses stale approvals")
	s.Merge(s.pulls["A"], sdk.MergeStyleSquash, false)
	s.says("C", "chain", "Merged `B` in")
	s.fetch()
	require.Equal(s.t, s.Git("rev-parse", "B", "C"), s.Git("rev-parse", "origin/B^", "origin/C^"))
	require.Equal(s.t, []string{"b1", "b2"}, story.Lines(s.Git("diff", "--name-only", "origin/main...origin/B")))
	commit, _, err := s.gitea.Writer.API.GetSingleCommit(s.Owner.UserName, s.Name, s.Git("rev-parse", "origin/B"))
	require.NoError(s.t, err)
	require.NotNil(s.t, commit.Committer, "Gitea knows the committer's address")
	assert.Equal(s.t, s.gitea.Bot.Login, commit.Committer.UserName)
}

func doctorPassesAnEmptyRepositoryOnGitea(s *giteaStory) {
	empty, _, err := s.gitea.Admin.API.CreateOrgRepo(s.Owner.UserName, sdk.CreateRepoOption{Name: "empty"})
	require.NoError(s.t, err)
	s.grantBot(empty.Name, sdk.AccessModeWrite)
	require.Contains(s.t, s.doctor(empty.FullName), "no commit yet")
}
