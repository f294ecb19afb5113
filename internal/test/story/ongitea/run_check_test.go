package ongitea

import (
	"slices"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// The rule asks that every status passes, the bot's own too.
func aBlockedRunIsNotGreenOnGitea(s *giteaStory) {
	admin, owner := s.gitea.Admin.API, s.Owner.UserName
	s.Checkout.Commit(story.TasksFile, "- [ ] T104 Choose a colour\n")
	s.Git("push", "origin", "main")
	head := s.Repo.Commit("A", "main", "a1")
	s.pulls["A"] = s.Propose("A", "main", "A")
	_, _, err := admin.CreateBranchProtection(owner, s.Name, sdk.CreateBranchProtectionOption{RuleName: "main", EnableStatusCheck: true, StatusCheckContexts: []string{"*"}})
	require.NoError(s.t, err)
	_, err = admin.AddCollaborator(owner, s.Name, s.gitea.Bot.Login, sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeAdmin)})
	require.NoError(s.t, err)
	_, _, err = admin.CreateStatus(owner, s.Name, head, sdk.CreateStatusOption{State: sdk.StatusSuccess, Context: "unit"})
	require.NoError(s.t, err)

	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness run T104")
	var left *sdk.Status
	s.eventually(func(t *assert.CollectT) {
		all, _, err := admin.GetCombinedStatus(owner, s.Name, head)
		require.NoError(t, err)
		i := slices.IndexFunc(all.Statuses, func(s *sdk.Status) bool { return s.Context == forge.RunStatus && s.State != sdk.StatusPending })
		require.GreaterOrEqual(t, i, 0)
		left = all.Statuses[i]
	})
	require.Equal(s.t, sdk.StatusState("skipped"), left.State)
	require.Contains(s.t, left.Description, "blocked")

	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness fix")
	s.says("A", "reply", "nothing to fix")
	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness land")
	s.says("A", "reply", "Landed")
}
