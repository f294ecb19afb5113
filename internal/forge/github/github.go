// Package github adapts GitHub and GitHub Enterprise Server, as an App or with a token.
package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// Options holds either an App's id and key, or a token.
type Options struct {
	// APIURL is https://api.github.com by default. On Enterprise Server it ends in /api/v3.
	APIURL     string
	AppID      int64
	PrivateKey []byte // PEM
	Token      string
	// Polled says that no webhook comes, so that an App must list its repositories.
	Polled bool
}

// Forge is the bot's account on one GitHub.
type Forge struct {
	api     *rest.API
	account account
	self    rest.Once[forge.User]
	rules   rest.Recent[protection]
}

// account is what differs between an App and a token.
type account interface {
	find(ctx context.Context, name string) (forge.Repo, error)
	list(ctx context.Context) ([]forge.Repo, error)
	// identify may use a repository's client for what needs an installation.
	identify(ctx context.Context, through *gh.Client) (forge.User, error)
	ping(ctx context.Context) error
	missingEvents(ctx context.Context, repo forge.Repo) (forge.EventGap, error)
	transport(forge.Repo) http.RoundTripper
	quota(forge.Repo) *rest.Quota
	rateLimit() forge.RateLimit
	token(context.Context, forge.Repo, forge.Purpose) (token, error)
}

// token is a secret, and what it is good for.
type token struct {
	secret       string
	writesChecks bool
	newUntil     time.Time
}

// New checks the options, and makes no request.
func New(opts Options) (*Forge, error) {
	isApp := opts.AppID != 0 || len(opts.PrivateKey) > 0
	api, err := rest.New("GitHub", cmp.Or(opts.APIURL, "https://api.github.com"), explain)
	if err != nil {
		return nil, err
	}
	f := &Forge{api: api}
	switch {
	case isApp && opts.Token != "":
		err = errors.New("GitHub takes an App's id and private key, or a token, but not both")
	case isApp:
		f.account, err = newApp(api, opts)
	default:
		f.account, err = newPerson(api, opts.Token)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Kind implements forge.Forge.
func (f *Forge) Kind() forge.Kind { return Kind }

// RateLimit implements forge.Forge.
func (f *Forge) RateLimit() forge.RateLimit { return f.account.rateLimit() }

// Repo implements forge.Forge.
func (f *Forge) Repo(ctx context.Context, name string) (forge.Repo, error) {
	return f.account.find(ctx, name)
}

// Repos implements forge.Forge.
func (f *Forge) Repos(ctx context.Context) ([]forge.Repo, error) {
	return f.account.list(ctx)
}

// Client implements forge.Forge.
func (f *Forge) Client(repo forge.Repo) forge.Client {
	owner, name, _ := strings.Cut(repo.Name, "/")
	return &client{forge: f, repo: repo, owner: owner, name: name, api: newSDK(f.api, f.account.transport(repo))}
}

func (c *client) RateLimit() forge.RateLimit { return rest.Tightest(c.forge.account.quota(c.repo)) }

// newSDK returns go-github's client, which asks for API version 2022-11-28.
// Later versions do not say which commit a merge made.
func newSDK(api *rest.API, transport http.RoundTripper) *gh.Client {
	sdk := gh.NewClient(api.Client(transport))
	sdk.BaseURL = api.URL
	return sdk
}

func authorized(req *http.Request, secret string) *http.Request {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+secret)
	return req
}

func userOf(u *gh.User) forge.User {
	return forge.User{ID: u.GetID(), Login: u.GetLogin(), Bot: u.GetType() == "Bot"}
}

// Ping implements forge.Forge.
func (f *Forge) Ping(ctx context.Context) error { return f.account.ping(ctx) }
