package gitlab

import (
	"context"
	"net/http"
	"strconv"
	"time"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// client implements forge.Client.
type client struct {
	forge *Forge
	api   *sdk
	id    int
}

func (c *client) Info(ctx context.Context) (forge.RepoInfo, error) {
	project, err := c.settings(ctx)
	if err != nil {
		return forge.RepoInfo{}, err
	}
	return forge.RepoInfo{Repo: repoOf(project), DefaultBranch: project.DefaultBranch, CloneURL: project.HTTPURLToRepo,
		Private: project.Visibility == gl.PrivateVisibility, Empty: project.EmptyRepo}, nil
}

func (c *client) CanWrite(ctx context.Context, user forge.User) (bool, error) {
	level, err := c.levelOf(ctx, user)
	return level >= gl.DeveloperPermissions, err
}

// CanRead leaves out guests, who see no code of a private project.
func (c *client) CanRead(ctx context.Context, user forge.User) (bool, error) {
	level, err := c.levelOf(ctx, user)
	return level >= gl.ReporterPermissions, err
}

func (c *client) levelOf(ctx context.Context, user forge.User) (gl.AccessLevelValue, error) {
	// "all" takes in the members of the groups above the project.
	member, _, err := send[struct {
		Level      gl.AccessLevelValue `json:"access_level"`
		Account    string              `json:"state"`
		Membership string              `json:"membership_state"`
	}](ctx, c, http.MethodGet, "members/all/"+strconv.FormatInt(user.ID, 10), nil)
	if rest.Answered(err, http.StatusNotFound, "") && !rest.Answered(err, http.StatusNotFound, "project") {
		return gl.NoPermissions, nil
	}
	if member.Account != "active" || member.Membership == "awaiting" {
		return gl.NoPermissions, err
	}
	return member.Level, err
}

func (c *client) protection(ctx context.Context) ([]*gl.ProtectedBranch, error) {
	return list[*gl.ProtectedBranch](ctx, c, "protected_branches")
}

func (c *client) Credentials(context.Context, forge.Purpose) (forge.Credentials, error) {
	return forge.Credentials{Username: "oauth2", Password: c.forge.token}, nil
}

func (c *client) RefusedBy(output string) forge.Rule { return rest.RefusedBy(output, rulePhrases) }

// QueuedPull finds none: a merge train has no branches.
func (c *client) QueuedPull(string) (int, bool) { return 0, false }

func (c *client) QuietUntil() time.Time { return c.forge.quota.QuietUntil() }
