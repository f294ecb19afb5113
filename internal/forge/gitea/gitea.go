// Package gitea adapts Gitea and Forgejo, with an access token.
package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// Options says where Gitea is, and who the bot is there.
type Options struct {
	// URL is the web address, with any path prefix.
	URL   string
	Token string
}

// Forge is the bot's account on one Gitea.
type Forge struct {
	wire  *rest.API
	http  *http.Client
	token string
	quota rest.Quota
	self  rest.Once[sdk.User]
	// hidesRules is true for a repository that did not show its rules.
	hidesRules rest.Recent[bool]
	// folders hold the workflows.
	folders rest.Once[[]string]
}

// New checks the options, and makes no request.
func New(opts Options) (*Forge, error) {
	api, err := rest.New("Gitea", strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(opts.URL), "/"), "/"+apiPath), explain)
	if err != nil {
		return nil, err
	}
	f := &Forge{wire: api}
	f.token, err = rest.Token("Gitea", opts.Token)
	if err != nil {
		return nil, err
	}
	wire := api.Transport(&f.quota)
	f.http = api.Client(rest.TransportFunc(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "token "+f.token)
		resp, err := wire.RoundTrip(req)
		// For a renamed repository Gitea answers even a write with 301, which would make it a read.
		if err == nil && resp.StatusCode == http.StatusMovedPermanently {
			resp.StatusCode = http.StatusPermanentRedirect
		}
		return resp, err
	}))
	return f, nil
}

// api returns the SDK's client, which holds its context and so serves one call.
func (f *Forge) api(ctx context.Context) *sdk.Client {
	// Only asking for the server's version can fail, and an empty one skips that.
	api, _ := sdk.NewClient(f.wire.URL.String(), sdk.SetHTTPClient(f.http), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
	return api
}

// get reads what is below a repository, where the SDK has no call or no type that fits.
func get[T any](ctx context.Context, c *client, path string) (reply T, _ *sdk.Response, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s%s/repos/%s/%s", c.forge.wire.URL, apiPath, c.repo.Name, path), nil)
	if err != nil {
		return reply, nil, err
	}
	resp, err := c.forge.http.Do(req)
	if err != nil {
		return reply, nil, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&reply)
	return reply, &sdk.Response{Response: resp}, err
}

func explain(e *rest.Error) {
	switch {
	case e.Says("required scope"):
		e.Advice = "a scope is missing; give the bot a token with write:repository, write:issue, read:user and read:organization"
	case e.Status == http.StatusLocked:
		e.Kind, e.Advice = forge.ErrDenied, "the repository is archived; unarchive it, or stop serving it"
	case e.Says("new base"), e.Says("issue is locked"):
		e.Kind = forge.ErrRejected
	case e.Status == http.StatusForbidden:
		e.Advice = "a permission is missing; the bot needs write access to the repository"
	case e.Status == http.StatusNotFound:
		e.Advice = "it does not exist, or the bot has no access to the repository"
	}
}

// Kind implements forge.Forge.
func (f *Forge) Kind() forge.Kind { return Kind }

// RateLimit implements forge.Forge.
func (f *Forge) RateLimit() forge.RateLimit { return rest.Tightest(&f.quota) }

// Repo implements forge.Forge.
func (f *Forge) Repo(ctx context.Context, name string) (forge.Repo, error) {
	owner, short, err := rest.SplitName(name)
	if err != nil {
		return forge.Repo{}, err
	}
	repo, _, err := f.api(ctx).GetRepo(owner, short)
	if err != nil {
		return forge.Repo{}, err
	}
	return repoOf(repo), nil
}

// Repos implements forge.Forge.
func (f *Forge) Repos(ctx context.Context) ([]forge.Repo, error) {
	all, err := pages(func(page sdk.ListOptions) ([]*sdk.Repository, *sdk.Response, error) {
		return f.api(ctx).ListMyRepos(sdk.ListReposOptions{ListOptions: page})
	}).All()
	var repos []forge.Repo
	for _, repo := range all {
		if repo.Permissions != nil && repo.Permissions.Push && !repo.Archived {
			repos = append(repos, repoOf(repo))
		}
	}
	return repos, err
}

// Client implements forge.Forge.
func (f *Forge) Client(repo forge.Repo) forge.Client {
	owner, name, _ := strings.Cut(repo.Name, "/")
	return &client{forge: f, api: f.api, repo: repo, owner: owner, name: name}
}

func (c *client) RateLimit() forge.RateLimit { return c.forge.RateLimit() }

func repoOf(repo *sdk.Repository) forge.Repo {
	return forge.Repo{Forge: Kind, ID: repo.ID, Name: repo.FullName}
}

func userOf(u *sdk.User) forge.User {
	if u == nil {
		return forge.User{}
	}
	// Gitea's own actors, such as that of Actions, have ids below zero.
	return forge.User{ID: u.ID, Login: u.UserName, Bot: u.ID < 0}
}

// pages adapts one of the SDK's list calls. Some lists have no Link header, and
// the server may make pages smaller than asked, so the count tells the end.
func pages[T any](list func(sdk.ListOptions) ([]T, *sdk.Response, error)) rest.Pages[T] {
	seen := 0
	return func(page int) ([]T, bool, error) {
		items, resp, err := list(sdk.ListOptions{Page: page, PageSize: rest.PageSize})
		if err != nil {
			return nil, false, err
		}
		seen += len(items)
		total, _ := strconv.Atoi(resp.Header.Get("X-Total-Count"))
		return items, len(items) > 0 && seen < total || rest.More(resp.Header, len(items)), nil
	}
}

// Ping implements forge.Forge.
func (f *Forge) Ping(ctx context.Context) error {
	_, _, err := f.api(ctx).GetMyUserInfo()
	return err
}

func (c *client) account(ctx context.Context) (sdk.User, error) {
	return c.forge.self.Get(func() (sdk.User, error) {
		self, _, err := c.api(ctx).GetMyUserInfo()
		return deref(self), err
	})
}

func (c *client) Self(ctx context.Context) (forge.User, error) {
	self, err := c.account(ctx)
	return userOf(&self), err
}

func (c *client) Identity(ctx context.Context) (forge.Identity, error) {
	self, err := c.account(ctx)
	return forge.Identity{Name: cmp.Or(self.FullName, self.UserName), Email: self.Email}, err
}
