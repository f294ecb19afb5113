package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// list takes, for each installation, a token that reads nothing but names.
func (a *app) list(ctx context.Context) ([]forge.Repo, error) {
	if !a.polled {
		return nil, nil
	}
	installations, err := pages(func(page gh.ListOptions) ([]*gh.Installation, *gh.Response, error) {
		return a.sdk.Apps.ListInstallations(ctx, &page)
	}).All()
	if err != nil {
		return nil, err
	}
	var repos []forge.Repo
	for _, installation := range installations {
		if installation.SuspendedAt != nil {
			continue
		}
		reached, err := a.reachedBy(ctx, installation.GetID())
		if err != nil {
			return nil, err
		}
		for _, repo := range reached {
			if !repo.GetArchived() {
				repos = append(repos, repoOf(repo, installation.GetID()))
			}
		}
	}
	return repos, nil
}

func (a *app) reachedBy(ctx context.Context, installation int64) ([]*gh.Repository, error) {
	minted, _, err := a.sdk.Apps.CreateInstallationToken(ctx, installation, &gh.InstallationTokenOptions{Permissions: &gh.InstallationPermissions{Metadata: new("read")}})
	if err != nil {
		return nil, err
	}
	wire, current := a.api.Transport(new(rest.Quota)), newIssued(minted)
	sdk := newSDK(a.api, rest.TransportFunc(func(req *http.Request) (*http.Response, error) {
		return current.send(wire, req)
	}))
	return pages(func(page gh.ListOptions) ([]*gh.Repository, *gh.Response, error) {
		list, resp, err := sdk.Apps.ListRepos(ctx, &page)
		if err != nil {
			return nil, nil, err
		}
		return list.Repositories, resp, nil
	}).All()
}
