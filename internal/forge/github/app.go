package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"
	"golang.org/x/sync/semaphore"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// tokenMargin is the least life that a token has left when it is handed out,
// so that it outlasts a slow fetch and the push after it.
const tokenMargin = 15 * time.Minute

// app is a GitHub App. Each of its tokens opens one repository.
type app struct {
	api *rest.API
	sdk *gh.Client // signs as the App itself
	// polled is set if no webhook tells it of its repositories.
	polled bool

	mu     sync.Mutex
	quotas map[int64]*rest.Quota // by installation
	grants map[int64]*grant      // by repository
}

// grant is the App's access to one repository.
type grant struct {
	minting *semaphore.Weighted
	// The fields below are guarded by app.mu.
	installation int64
	tokens       map[forge.Purpose]*issued
}

func newApp(api *rest.API, opts Options) (*app, error) {
	if opts.AppID <= 0 || len(opts.PrivateKey) == 0 {
		return nil, errors.New("a GitHub App needs both its id and its private key")
	}
	// A key in an environment variable often has its line breaks spelled out.
	key := bytes.ReplaceAll(bytes.TrimPrefix(opts.PrivateKey, []byte("\ufeff")), []byte(`\n`), []byte("\n"))
	signer, err := ghinstallation.NewAppsTransport(api.Transport(new(rest.Quota)), opts.AppID, bytes.TrimSpace(key))
	if err != nil {
		return nil, badKey(bytes.TrimSpace(key))
	}
	sdk := newSDK(api, rest.TransportFunc(func(req *http.Request) (*http.Response, error) {
		// As itself, the App posts only to get tokens, which reads need too.
		resp, err := signer.RoundTrip(req.Clone(forge.OnlyReading(req.Context())))
		return resp, explainAsApp(err)
	}))
	return &app{api: api, sdk: sdk, polled: opts.Polled, quotas: map[int64]*rest.Quota{}, grants: map[int64]*grant{}}, nil
}

// ping asks as the App itself, which needs no installation.
func (a *app) ping(ctx context.Context) error {
	_, _, err := a.sdk.Apps.Get(ctx, "")
	return err
}

func (a *app) identify(ctx context.Context, through *gh.Client) (forge.User, error) {
	self, _, err := a.sdk.Apps.Get(ctx, "")
	if err != nil {
		return forge.User{}, err
	}
	user, _, err := through.Users.Get(ctx, self.GetSlug()+"[bot]")
	return userOf(user), err
}

func (a *app) find(ctx context.Context, name string) (forge.Repo, error) {
	_, short, err := rest.SplitName(name)
	if err != nil {
		return forge.Repo{}, err
	}
	installation, err := a.installationOf(ctx, name)
	if err != nil {
		return forge.Repo{}, err
	}
	minted, _, err := a.sdk.Apps.CreateInstallationToken(ctx, installation, &gh.InstallationTokenOptions{Repositories: []string{short}})
	if err != nil {
		return forge.Repo{}, err
	}
	if len(minted.Repositories) != 1 {
		return forge.Repo{}, fmt.Errorf("GitHub made a token for %d repositories, not for %s alone", len(minted.Repositories), name)
	}
	repo := repoOf(minted.Repositories[0], installation)
	a.keep(repo, forge.ForRestack, minted)
	return repo, nil
}

func (a *app) installationOf(ctx context.Context, name string) (int64, error) {
	owner, short, err := rest.SplitName(name)
	if err != nil {
		return 0, err
	}
	installation, _, err := a.sdk.Apps.FindRepositoryInstallation(ctx, owner, short)
	return installation.GetID(), err
}

// grantFor needs a.mu.
func (a *app) grantFor(repo forge.Repo) *grant {
	g := a.grants[repo.ID]
	if g == nil {
		g = &grant{minting: semaphore.NewWeighted(1), installation: repo.Installation, tokens: map[forge.Purpose]*issued{}}
		a.grants[repo.ID] = g
	}
	return g
}

func (a *app) quota(repo forge.Repo) *rest.Quota {
	a.mu.Lock()
	defer a.mu.Unlock()
	installation := a.grantFor(repo).installation
	if a.quotas[installation] == nil {
		a.quotas[installation] = new(rest.Quota)
	}
	return a.quotas[installation]
}

func (a *app) rateLimit() forge.RateLimit {
	a.mu.Lock()
	defer a.mu.Unlock()
	return rest.Tightest(slices.Collect(maps.Values(a.quotas))...)
}

func (a *app) keep(repo forge.Repo, purpose forge.Purpose, minted *gh.InstallationToken) *issued {
	minted.Repositories = nil // large, and of no further use
	kept := newIssued(minted)
	a.mu.Lock()
	defer a.mu.Unlock()
	g := a.grantFor(repo)
	g.installation, g.tokens[purpose] = repo.Installation, kept
	return kept
}

// forget drops a repository's tokens, unless the refused one is replaced already.
func (a *app) forget(repo forge.Repo, refused *issued) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if g := a.grantFor(repo); g.tokens[forge.ForRestack] == refused {
		clear(g.tokens)
	}
}

func (a *app) token(ctx context.Context, repo forge.Repo, purpose forge.Purpose) (token, error) {
	current, err := a.current(ctx, repo, purpose)
	if err != nil {
		return token{}, err
	}
	return token{secret: current.GetToken(), writesChecks: current.GetPermissions().GetChecks() == "write", newUntil: current.newUntil}, nil
}

// current returns a token with enough life left, and makes one if there is none.
func (a *app) current(ctx context.Context, repo forge.Repo, purpose forge.Purpose) (*issued, error) {
	a.mu.Lock()
	g := a.grantFor(repo)
	a.mu.Unlock()
	if err := g.minting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer g.minting.Release(1)

	a.mu.Lock()
	kept := g.tokens[purpose]
	repo.Installation = g.installation
	a.mu.Unlock()
	if kept == nil || time.Until(kept.GetExpiresAt().Time) < tokenMargin {
		return a.mint(ctx, repo, purpose)
	}
	return kept, nil
}

// mint names no permissions for the server's own token, which thus has those
// that the owner granted: asking for one more would fail the whole request.
func (a *app) mint(ctx context.Context, repo forge.Repo, purpose forge.Purpose) (*issued, error) {
	opts := &gh.InstallationTokenOptions{RepositoryIDs: []int64{repo.ID}}
	if purpose == forge.ForAgentWork {
		opts.Permissions = &gh.InstallationPermissions{Contents: new("write")}
	}
	var minted *gh.InstallationToken
	var err error
	if repo.Installation != 0 {
		minted, _, err = a.sdk.Apps.CreateInstallationToken(ctx, repo.Installation, opts)
	}
	// Installing the App anew gives it another installation, and so does a transfer to another owner.
	if left := errors.Is(err, forge.ErrUninstalled); left || repo.Installation == 0 || rest.Answered(err, http.StatusNotFound, "") {
		current, lookErr := a.installationOf(ctx, repo.Name)
		if left && (current == repo.Installation || errors.Is(lookErr, forge.ErrNotFound)) {
			return nil, err
		} else if lookErr != nil {
			return nil, lookErr
		}
		repo.Installation = current
		minted, _, err = a.sdk.Apps.CreateInstallationToken(ctx, repo.Installation, opts)
	}
	if err != nil {
		return nil, err
	}
	return a.keep(repo, purpose, minted), nil
}

func (a *app) transport(repo forge.Repo) http.RoundTripper {
	send := func(req *http.Request) (*http.Response, bool, error) {
		current, err := a.current(req.Context(), repo, forge.ForRestack)
		if err != nil {
			return nil, false, err
		}
		isUntried := current.isUntried()
		resp, err := current.send(a.api.Transport(a.quota(repo)), req)
		revoked := rest.Answered(err, http.StatusUnauthorized, "")
		// A token keeps the permissions that it was made with, though the owner grants more.
		if revoked || isNotAccessible(err) {
			a.forget(repo, current)
		}
		return resp, revoked && !isUntried, err // a replacement would only be waited for as well
	}
	return rest.TransportFunc(func(req *http.Request) (*http.Response, error) {
		resp, revoked, err := send(req)
		if revoked {
			resp, _, err = send(req)
		}
		return resp, err
	})
}
