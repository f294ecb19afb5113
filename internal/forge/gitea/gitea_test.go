package gitea_test

import (
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitea"
	"github.com/agentharness/agent-harness/internal/test/giteatest"
)

func TestAccessOnARealServer(t *testing.T) {
	server := giteatest.Start(t)
	repo := server.CreateRepo(t, "widgets")
	clientOf := func(t *testing.T, token string, repo *sdk.Repository) forge.Client {
		adapter, err := gitea.New(gitea.Options{URL: server.URL + "/api/v1/", Token: token})
		require.NoError(t, err)
		return adapter.Client(forge.Repo{Forge: gitea.Kind, ID: repo.ID, Name: repo.FullName})
	}
	bot := clientOf(t, server.Bot.Token, repo.Repository)
	mayWrite := func(t *testing.T, client forge.Client, account *giteatest.Account) bool {
		may, err := client.CanWrite(t.Context(), account.User)
		require.NoError(t, err)
		return may
	}

	t.Run("teams", func(t *testing.T) {
		join := func(team int64, account *giteatest.Account) {
			_, err := server.Admin.API.AddTeamMember(team, account.Login)
			require.NoError(t, err)
		}
		newTeam := func(login, code string) (int64, *giteatest.Account) {
			team, _, err := server.Admin.API.CreateTeam("team", sdk.CreateTeamOption{
				Name: login + "s", Permission: sdk.AccessModeRead, IncludesAllRepositories: true,
				Units: []sdk.RepoUnitType{sdk.RepoUnitCode}, UnitsMap: map[string]string{"repo.code": code, "repo.pulls": code},
			})
			require.NoError(t, err)
			member := server.AddUser(t, login, sdk.AccessTokenScopeAll)
			join(team.ID, member)
			return team.ID, member
		}
		developers, developer := newTeam("developer", "write")
		assert.True(t, mayWrite(t, bot, developer))

		_, viewer := newTeam("viewer", "read")
		assert.False(t, mayWrite(t, bot, viewer), "Gitea lists a viewer among the assignees")
		assert.False(t, mayWrite(t, bot, developer), "and the bot cannot yet tell the two apart")
		join(developers, server.Bot)
		assert.True(t, mayWrite(t, bot, developer))

		_, err := server.Admin.API.AddCollaborator("team", repo.Name, server.Bot.Login, sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeAdmin)})
		require.NoError(t, err)
		for account, want := range map[*giteatest.Account]bool{server.Writer: true, server.Admin: true, developer: true, viewer: false, server.Reader: false} {
			assert.Equal(t, want, mayWrite(t, bot, account), account.Login)
		}
	})

	t.Run("a person's repository", func(t *testing.T) {
		own, _, err := server.Writer.API.CreateRepo(sdk.CreateRepoOption{Name: "own"})
		require.NoError(t, err)
		client := clientOf(t, server.Bot.Token, own)
		assert.True(t, mayWrite(t, client, server.Writer))
		assert.False(t, mayWrite(t, client, server.Reader))
	})

	t.Run("bad tokens", func(t *testing.T) {
		for token, want := range map[string]string{
			"0123456789012345678901234567890123456789":          "revoked, expired",
			server.WithScopes(t, server.Bot, "read:user").Token: "a scope is missing",
		} {
			_, err := clientOf(t, token, repo.Repository).OpenPulls(t.Context())
			require.ErrorIs(t, err, forge.ErrDenied)
			require.ErrorContains(t, err, want)
		}
	})
}
