// Package gitlab adapts GitLab.com and self-managed GitLab, with an access token.
package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// DefaultURL is the address of the hosted service.
const DefaultURL = "https://gitlab.com"

// Options says where GitLab is, and who the bot is there.
type Options struct {
	// URL is the web address with any path prefix, or empty for DefaultURL.
	URL   string
	Token string
}

type sdk = gl.Client //nolint:staticcheck // the module has moved, and the project keeps this version by choice

// Forge is the bot's account on one GitLab.
type Forge struct {
	api   *sdk
	wire  *rest.API
	token string
	quota rest.Quota
	self  rest.Once[account]
	rules rest.Recent[projectRules]
}

// New checks the options, and makes no request.
func New(opts Options) (*Forge, error) {
	api, err := rest.New("GitLab", strings.TrimSuffix(strings.TrimRight(cmp.Or(opts.URL, DefaultURL), "/"), apiPath), explain)
	if err != nil {
		return nil, err
	}
	f := &Forge{wire: api}
	f.token, err = rest.Token("GitLab", opts.Token)
	if err != nil {
		return nil, err
	}
	// The library's retries would repeat a write whose reply was lost.
	//nolint:staticcheck // see sdk
	f.api, err = gl.NewClient(f.token, gl.WithBaseURL(api.URL.String()), gl.WithHTTPClient(api.Client(api.Transport(&f.quota))), gl.WithoutRetries())
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Kind implements forge.Forge.
func (f *Forge) Kind() forge.Kind { return Kind }

// RateLimit implements forge.Forge. GitLab states its limit for one minute, whatever its period.
func (f *Forge) RateLimit() forge.RateLimit {
	limit := rest.Tightest(&f.quota)
	limit.PollsPerMinute = limit.Limit
	return limit
}

// Repo implements forge.Forge.
func (f *Forge) Repo(ctx context.Context, name string) (forge.Repo, error) {
	// Without a slash, GitLab would take a number for a project's id.
	if !strings.Contains(name, "/") {
		return forge.Repo{}, fmt.Errorf("%q is not a project's path in the form group/name: %w", name, forge.ErrNotFound)
	}
	project, _, err := f.api.Projects.GetProject(name, nil, gl.WithContext(ctx))
	if err != nil {
		return forge.Repo{}, err
	}
	return repoOf(project), nil
}

// Repos implements forge.Forge.
func (f *Forge) Repos(ctx context.Context) ([]forge.Repo, error) {
	projects, err := pages(func(page gl.ListOptions) ([]*gl.Project, *gl.Response, error) {
		return f.api.Projects.ListProjects(&gl.ListProjectsOptions{
			ListOptions: page, MinAccessLevel: new(gl.DeveloperPermissions), Archived: new(false), Simple: new(true),
		}, gl.WithContext(ctx))
	}).All()
	return slicesx.Map(projects, repoOf), err
}

// Client implements forge.Forge. It addresses the project by id, which a move keeps.
func (f *Forge) Client(repo forge.Repo) forge.Client { return f.client(int(repo.ID)) }

func (f *Forge) client(project int) *client { return &client{forge: f, api: f.api, id: project} }

func (c *client) RateLimit() forge.RateLimit { return c.forge.RateLimit() }

func repoOf(project *gl.Project) forge.Repo {
	return forge.Repo{Forge: Kind, ID: int64(project.ID), Name: project.PathWithNamespace}
}

// Most replies do not say whether an account is a bot, but GitLab names those of access tokens.
var botLogin = regexp.MustCompile(`^((project|group)_[0-9]+_bot|service_account_)`)

// user is an account in a reply or a webhook.
type user struct {
	ID    int64  `json:"id"`
	Login string `json:"username"`
}

func (u user) neutral() forge.User {
	return forge.User{ID: u.ID, Login: u.Login, Bot: botLogin.MatchString(u.Login)}
}

// call makes a request whose reply has fields that go-gitlab's types lack.
func call[T any](ctx context.Context, api *sdk, method, path string, options any) (reply T, resp *gl.Response, err error) {
	req, err := api.NewRequest(method, path, options, []gl.RequestOptionFunc{gl.WithContext(ctx)})
	if err == nil {
		resp, err = api.Do(req, &reply)
	}
	return reply, resp, err
}

// send is call below a project.
func send[T any](ctx context.Context, c *client, method, path string, options any) (T, *gl.Response, error) {
	return call[T](ctx, c.api, method, "projects/"+strconv.Itoa(c.id)+"/"+path, options)
}

// list reads all pages of a list below a project.
func list[T any](ctx context.Context, c *client, path string) ([]T, error) {
	return pages(func(page gl.ListOptions) ([]T, *gl.Response, error) {
		return send[[]T](ctx, c, http.MethodGet, path, &page)
	}).All()
}

// pages adapts one of go-gitlab's list calls.
func pages[T any](list func(gl.ListOptions) ([]T, *gl.Response, error)) rest.Pages[T] {
	return func(page int) ([]T, bool, error) {
		items, resp, err := list(gl.ListOptions{Page: page, PerPage: rest.PageSize})
		if err != nil {
			return nil, false, err
		}
		return items, rest.More(resp.Header, len(items)), nil
	}
}

// Ping implements forge.Forge.
func (f *Forge) Ping(ctx context.Context) error {
	_, _, err := f.api.Users.CurrentUser(gl.WithContext(ctx))
	return err
}

// account is the bot's own. go-gitlab's type lacks the address for commits.
type account struct {
	user
	Name        string `json:"name"`
	Email       string `json:"email"`
	CommitEmail string `json:"commit_email"`
}

func (c *client) account(ctx context.Context) (account, error) {
	return c.forge.self.Get(func() (account, error) {
		self, _, err := call[account](ctx, c.api, http.MethodGet, "user", nil)
		return self, err
	})
}

func (c *client) Self(ctx context.Context) (forge.User, error) {
	self, err := c.account(ctx)
	return self.neutral(), err
}

// Identity has the account's full name, which a push rule can ask for.
func (c *client) Identity(ctx context.Context) (forge.Identity, error) {
	self, err := c.account(ctx)
	return forge.Identity{Name: self.Name, Email: cmp.Or(self.CommitEmail, self.Email)}, err
}
