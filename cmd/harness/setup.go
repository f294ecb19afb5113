package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge/gitlab"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
)

type setupCommand struct {
	GitLab setupGitLabCommand `cmd:"" name:"gitlab" help:"Create or repair a GitLab project's webhook."`
}

type setupGitLabCommand struct {
	Project   string       `arg:"" help:"The project's path, such as group/name, or its address."`
	PublicURL string       `env:"HARNESS_PUBLIC_URL" placeholder:"URL" help:"Where GitLab reaches the server."`
	GitLab    config.Forge `embed:"" prefix:"gitlab-" envprefix:"HARNESS_GITLAB_"`
}

func (setupGitLabCommand) Help() string {
	return `It reads the server's settings, but the token needs the Maintainer role. It is safe to repeat.

Example:

  HARNESS_GITLAB_TOKEN=... harness setup gitlab group/name \
    --public-url https://harness.example.com --gitlab-webhook-secret-file secret`
}

func (c *setupGitLabCommand) Run(ctx context.Context, cli *kong.Context) error {
	// Secrets are read as the server reads them, so that both end up with the same one.
	settings, err := config.Server{GitLab: c.GitLab, Repos: []string{"**"}, SweepInterval: time.Hour}.Resolved()
	account := settings.GitLab
	hookURL, urlErr := webhookURL(c.PublicURL)
	if err == nil && account.Token == "" {
		err = errors.New("set HARNESS_GITLAB_TOKEN to a token with the Maintainer role and the api scope")
	}
	if err == nil && account.WebhookSecret == "" {
		err = errors.New("set HARNESS_GITLAB_WEBHOOK_SECRET to the server's secret; make one with: echo whsec_$(openssl rand -base64 32)")
	}
	if err := errors.Join(err, urlErr); err != nil {
		return usageError{err}
	}
	address := cmp.Or(account.URL, gitlab.DefaultURL)
	lab, err := gitlab.New(gitlab.Options{URL: address, Token: account.Token})
	if err != nil {
		return usageError{err}
	}
	name := strings.TrimSuffix(strings.Trim(strings.TrimPrefix(c.Project, address), "/"), ".git")
	if strings.Contains(name, ":") {
		return usageError{fmt.Errorf("give the project's path, such as group/name, or an address below %s (HARNESS_GITLAB_URL)", address)}
	}

	repo, err := lab.Repo(ctx, name)
	if err != nil {
		return err
	}
	setup, err := lab.SetUpWebhook(ctx, repo, hookURL, account.WebhookSecret)
	if err != nil {
		return err
	}
	did, proof := "Updated", "the secret token"
	if setup.Created {
		did = "Created"
	}
	if setup.Signed {
		proof = "a signature"
	}
	_, err = fmt.Fprintf(cli.Stdout, "%s the webhook of %s. Pushes, merge requests and comments go to %s, with %s.\n", did, repo.Name, hookURL, proof)
	return err
}

func webhookURL(public string) (string, error) {
	const route = "/webhooks/" + string(gitlab.Kind)
	root := strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(public), "/"), route)
	if !weburl.Valid(root) {
		return "", errors.New("set HARNESS_PUBLIC_URL to where GitLab reaches the server, such as https://harness.example.com")
	}
	return root + route, nil
}
