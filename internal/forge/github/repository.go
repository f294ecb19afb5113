package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// client implements forge.Client.
type client struct {
	forge       *Forge
	repo        forge.Repo
	owner, name string
	api         *gh.Client
}

func (c *client) Info(ctx context.Context) (forge.RepoInfo, error) {
	repo, _, err := c.api.Repositories.Get(ctx, c.owner, c.name)
	if err != nil {
		return forge.RepoInfo{}, err
	}
	if err := rest.SameRepo(c.repo, repo.GetID()); err != nil {
		return forge.RepoInfo{}, err
	}
	private := repo.GetPrivate() && repo.GetVisibility() != "internal" // GitHub calls those private too
	return forge.RepoInfo{Repo: repoOf(repo, c.repo.Installation), DefaultBranch: repo.GetDefaultBranch(), CloneURL: repo.GetCloneURL(), Private: private}, nil
}

func (c *client) CanWrite(ctx context.Context, user forge.User) (bool, error) {
	return c.hasPermission(ctx, user, "write", "admin")
}

func (c *client) CanRead(ctx context.Context, user forge.User) (bool, error) {
	return c.hasPermission(ctx, user, "read", "write", "admin")
}

func (c *client) hasPermission(ctx context.Context, user forge.User, levels ...string) (bool, error) {
	if user.Login == "" {
		return false, nil // a deleted account
	}
	if user.Bot {
		// An App is no collaborator, not even where it may push.
		if self, err := c.Self(ctx); err != nil || self.ID == user.ID {
			return err == nil, err
		}
	}
	level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.name, url.PathEscape(user.Login))
	if rest.Answered(err, http.StatusNotFound, "is not a user") {
		return false, nil
	}
	// A login that was given up can be taken by someone else.
	sameAccount := level.GetUser().GetID() == user.ID || level.GetUser() == nil
	return sameAccount && slices.Contains(levels, level.GetPermission()), err
}

// Identity has the address that GitHub keeps for each account, which needs no permission and gives no mailbox away.
func (c *client) Identity(ctx context.Context) (forge.Identity, error) {
	self, err := c.Self(ctx)
	host := strings.TrimPrefix(c.api.BaseURL.Hostname(), "api.")
	return forge.Identity{Name: self.Login, Email: fmt.Sprintf("%d+%s@users.noreply.%s", self.ID, self.Login, host), Keyless: self.Bot}, err
}

func (c *client) Credentials(ctx context.Context, purpose forge.Purpose) (forge.Credentials, error) {
	current, err := c.forge.account.token(ctx, c.repo, purpose)
	if err != nil {
		return forge.Credentials{}, err
	}
	return forge.Credentials{Username: "x-access-token", Password: current.secret, NewUntil: current.newUntil}, nil
}

func (c *client) RefusedBy(output string) forge.Rule { return rest.RefusedBy(output, rulePhrases) }

var queueBranch = regexp.MustCompile(`^gh-readonly-queue/.+/pr-([0-9]+)-[0-9a-f]+$`)

func (c *client) QueuedPull(branch string) (int, bool) {
	match := queueBranch.FindStringSubmatch(branch)
	if match == nil {
		return 0, false
	}
	number, err := strconv.Atoi(match[1])
	return number, err == nil
}

func (c *client) QuietUntil() time.Time { return c.forge.account.quota(c.repo).QuietUntil() }
