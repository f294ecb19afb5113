package gitea

import (
	"context"
	"net/http"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// client implements forge.Client.
type client struct {
	forge       *Forge
	api         func(context.Context) *sdk.Client
	repo        forge.Repo
	owner, name string
}

func (c *client) Info(ctx context.Context) (forge.RepoInfo, error) {
	repo, _, err := c.api(ctx).GetRepoByID(c.repo.ID)
	if err != nil {
		return forge.RepoInfo{}, err
	}
	return forge.RepoInfo{Repo: repoOf(repo), DefaultBranch: repo.DefaultBranch, CloneURL: repo.CloneURL, Private: repo.Private, Empty: repo.Empty}, nil
}

// CanWrite pieces the answer together, as no one request gives it. The list of
// assignees has every writer, but also the members of teams that may only read
// pull requests. The permission endpoint is for admins, and overlooks teams.
func (c *client) CanWrite(ctx context.Context, user forge.User) (bool, error) {
	assignees, _, err := c.api(ctx).GetAssignees(c.owner, c.name)
	i := slices.IndexFunc(assignees, func(u *sdk.User) bool { return u.ID == user.ID })
	if err != nil || i < 0 {
		return false, err
	}
	teams, err := c.teams(ctx)
	if err != nil {
		return false, err
	}
	writing := slicesx.Filter(teams, func(t *sdk.Team) bool { return writes(codeAccess(t)) })
	if len(writing) == len(teams) {
		return true, nil
	}
	return c.provesWriter(ctx, assignees[i].UserName, writing)
}

// CanRead answers no for a member of a team that the bot may not look into, unless that member may write.
func (c *client) CanRead(ctx context.Context, user forge.User) (bool, error) {
	api := c.api(ctx)
	account, _, err := api.GetUserInfo(user.Login)
	if rest.Hidden(err) || err == nil && account.ID != user.ID { // a login that was given up can be taken by someone else
		return c.CanWrite(ctx, user)
	} else if err != nil {
		return false, err
	}
	if is, _, err := api.IsCollaborator(c.owner, c.name, user.Login); is || err != nil && !rest.Hidden(err) {
		return err == nil, err
	}
	teams, err := c.teams(ctx)
	if err != nil {
		return false, err
	}
	reading := slicesx.Filter(teams, func(t *sdk.Team) bool { return codeAccess(t) == sdk.AccessModeRead || writes(codeAccess(t)) })
	if member, err := c.inTeams(ctx, user.Login, reading); member || err != nil {
		return member, err
	}
	return c.CanWrite(ctx, user)
}

func (c *client) teams(ctx context.Context) ([]*sdk.Team, error) {
	teams, _, err := c.api(ctx).GetRepoTeams(c.owner, c.name)
	if rest.Answered(err, http.StatusMethodNotAllowed, "") { // a person's repository has none
		return nil, nil
	}
	return teams, err
}

func codeAccess(t *sdk.Team) sdk.AccessMode {
	return sdk.AccessMode(t.UnitsMap[string(sdk.RepoUnitCode)])
}

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

// provesWriter answers no where the bot may not look, so that one commenter's doubtful rights stop nothing else.
func (c *client) provesWriter(ctx context.Context, login string, writing []*sdk.Team) (bool, error) {
	if member, err := c.inTeams(ctx, login, writing); member || err != nil {
		return member, err
	}
	access, _, err := c.api(ctx).CollaboratorPermission(c.owner, c.name, login)
	if rest.Hidden(err) {
		zerolog.Ctx(ctx).Warn().Str("user", login).Msg("Gitea does not show the bot whether this user may write; " +
			"add the bot to the teams that may, or make it an admin of the repository to see its collaborators")
		return false, nil
	}
	return access != nil && writes(access.Permission), err
}

// inTeams passes over the teams whose members the bot may not see.
func (c *client) inTeams(ctx context.Context, login string, teams []*sdk.Team) (bool, error) {
	for _, team := range teams {
		if _, _, err := c.api(ctx).GetTeamMember(team.ID, login); !rest.Hidden(err) {
			return err == nil, err
		}
	}
	return false, nil
}

func (c *client) Credentials(context.Context, forge.Purpose) (forge.Credentials, error) {
	return forge.Credentials{Username: "oauth2", Password: c.forge.token}, nil
}

var rulePhrases = []rest.RulePhrase{
	{Phrase: "protected from unverified commit", Rule: forge.RuleSignatures},
	{Phrase: "protected from changing file", Rule: forge.RuleFiles},
	{Phrase: "protected from force push", Rule: forge.RuleProtection},
	{Phrase: "not allowed to force-push", Rule: forge.RuleProtection},
	{Phrase: "not allowed to push to protected", Rule: forge.RuleClosed},
}

func (c *client) RefusedBy(output string) forge.Rule { return rest.RefusedBy(output, rulePhrases) }

// QueuedPull finds none: Gitea has no merge queue.
func (c *client) QueuedPull(string) (int, bool) { return 0, false }

func (c *client) QuietUntil() time.Time { return c.forge.quota.QuietUntil() }
