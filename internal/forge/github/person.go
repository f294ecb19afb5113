package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// person is an account that is reached with one personal access token.
type person struct {
	secret string
	limit  rest.Quota
	signed http.RoundTripper
	sdk    *gh.Client
}

func newPerson(api *rest.API, secret string) (*person, error) {
	secret, err := rest.Token("GitHub", secret)
	if err != nil {
		return nil, err
	}
	p := &person{secret: secret}
	wire := api.Transport(&p.limit)
	p.signed = rest.TransportFunc(func(req *http.Request) (*http.Response, error) {
		return wire.RoundTrip(authorized(req, secret))
	})
	p.sdk = newSDK(api, p.signed)
	return p, nil
}

func (p *person) transport(forge.Repo) http.RoundTripper { return p.signed }

func (p *person) quota(forge.Repo) *rest.Quota { return &p.limit }

func (p *person) rateLimit() forge.RateLimit { return rest.Tightest(&p.limit) }

func (p *person) token(context.Context, forge.Repo, forge.Purpose) (token, error) {
	return token{secret: p.secret}, nil
}

func (p *person) ping(ctx context.Context) error {
	_, err := p.identify(ctx, nil)
	return err
}

func (p *person) identify(ctx context.Context, _ *gh.Client) (forge.User, error) {
	user, _, err := p.sdk.Users.Get(ctx, "")
	return userOf(user), err
}

func (p *person) find(ctx context.Context, name string) (forge.Repo, error) {
	owner, short, err := rest.SplitName(name)
	if err != nil {
		return forge.Repo{}, err
	}
	repo, _, err := p.sdk.Repositories.Get(ctx, owner, short)
	if err != nil {
		return forge.Repo{}, err
	}
	return repoOf(repo, 0), nil
}

func (p *person) list(ctx context.Context) ([]forge.Repo, error) {
	all, err := pages(func(page gh.ListOptions) ([]*gh.Repository, *gh.Response, error) {
		return p.sdk.Repositories.ListByAuthenticatedUser(ctx, &gh.RepositoryListByAuthenticatedUserOptions{ListOptions: page})
	}).All()
	var repos []forge.Repo
	for _, repo := range all {
		if repo.GetPermissions()["push"] && !repo.GetArchived() {
			repos = append(repos, repoOf(repo, 0))
		}
	}
	return repos, err
}

func repoOf(repo *gh.Repository, installation int64) forge.Repo {
	return forge.Repo{Forge: Kind, ID: repo.GetID(), Name: repo.GetFullName(), Installation: installation}
}
